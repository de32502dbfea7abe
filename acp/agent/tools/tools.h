/*
 * The tools of an editor session: files, commands, older history and the editor's MCP servers. tools.json has their
 * inputs. A tool's error would fail its cell, so each reports errors, refusals and truncation in its outputs instead:
 *
 *     {"text":…, "error"?:true, "truncated"?:true, "images"?:[…], "data"?:…}
 */
#pragma once

#include "acp/agent/extension.h"
#include "acp/mcp/client.h"

typedef struct tools_setup {
    mcp_connect *connect_http;
    /* The environment variables that hold models' keys, ending in nullptr. What a command prints goes into a receipt,
     * so the commands that we start do not get these. */
    const char *const *secrets;
} tools_setup;

/* With no `setup`, or outside an editor, the tools serve to admit and replay organisms, and a live call fails. */
[[nodiscard]] algal_status tools_define(const algal_tool **out, size_t *count, algal_arena *arena,
                                        const tools_setup *setup, algal_error *err);

/* The `present` of an agent_extension. */
const algal_json *tools_present(algal_arena *arena, const agent_turn *turn, algal_str tool, const algal_json *inputs);

/* Starts the session's MCP servers in the background, unless that has been done, and gives their names. */
str_list tools_start_servers(algal_arena *arena, agent_session *session, const tools_setup *setup);
