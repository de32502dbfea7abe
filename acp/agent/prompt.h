/* What a person typed, read from a prompt's content blocks: a command, its text, and the files that it mentions. */
#pragma once

#include "acp/agent/extension.h"

typedef struct mention {
    size_t offset; /* of its label in the prompt's text */
    algal_str label;
    algal_str path;    /* absent unless it is a local file or folder */
    algal_str content; /* absent unless the editor embedded it */
    size_t first_line; /* from 1; 0 for the whole file */
    size_t last_line;
} mention;

typedef struct prompt {
    const algal_json *blocks;
    algal_str command; /* absent when the prompt does not start with one */
    algal_str text;    /* after the command */
    LIST(mention) mentions;
} prompt;

/* Refuses blocks that are malformed, or of a type that the agent does not advertise. */
[[nodiscard]] algal_status prompt_check(const algal_json *blocks, algal_error *err);
prompt prompt_read(algal_arena *arena, const algal_json *blocks);
/* The same, but a leading slash is only text. */
prompt prompt_read_plain(algal_arena *arena, const algal_json *blocks);
/* The blocks, with the command under another name. */
const algal_json *prompt_rename_command(algal_arena *arena, const prompt *given, algal_str name);

/* A mentioned file's text, or a folder's listing. With `may_ask`, one outside the session's folders is put to the
 * person; otherwise it is refused. */
[[nodiscard]] algal_status mention_read(algal_str *out, agent_turn *turn, const mention *file, bool may_ask,
                                        algal_error *err);
/* The prompt as a message for a model, with mentions written out and images stored as blobs. */
[[nodiscard]] algal_status prompt_message(const algal_json **out, agent_turn *turn, algal_error *err);
