/* What the tools share: one call in progress, and the ways to fill in its answer. */
#pragma once

#include "acp/agent/tools/paths.h"
#include "acp/agent/tools/tools.h"
#include "acp/agent/transcript.h"

/* Of one result. Even if every byte needs escaping, that fits in a port. */
constexpr size_t TOOL_TEXT_BYTES = 32 * 1024;

typedef struct tool_use {
    algal_arena *arena;
    agent_turn *turn;
    const algal_call *call;
    const algal_json *inputs; /* checked against the signature */
    const tools_setup *setup;

    buffer text;
    json_items images;
    const algal_json *data;
    bool failed; /* it ran, and `text` says what went wrong */
    bool truncated;
    algal_completion completion; /* what is known if it is cancelled now */
} tool_use;

/* Any failure but CANCELLED becomes the text of an output. */
typedef algal_status tool_run(tool_use *use, algal_error *err);

tool_run tool_read, tool_list, tool_search, tool_edit, tool_write, tool_shell, tool_history, tool_mcp_list,
    tool_mcp_call;

/* An optional input that is a whole number from 0; anything else gives `fallback`. */
size_t use_count(const tool_use *use, const char *input, size_t fallback);
/* The input `path`, or without one the working folder. */
[[nodiscard]] algal_status use_path(confined_path *out, const tool_use *use, algal_error *err);

/* Adds a line to the text. When there is no room it gives false, and the result is marked as truncated. */
bool use_add_line(tool_use *use, algal_str line);
[[nodiscard]] algal_status use_add_image(tool_use *use, algal_str bytes, algal_error *err);

/* Shows the person the start and end of the text, as it is, under the tool call. */
void use_show_text(tool_use *use);

/* As str_find, with ASCII letters equal in either case. */
size_t find_ignoring_case(algal_arena *arena, algal_str text, algal_str needle);
