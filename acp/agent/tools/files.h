/* A file's text as the person sees it: through the editor when it offers that, so that unsaved changes count. */
#pragma once

#include "acp/agent/tools/use.h"

/* Half of a frame, which leaves room for escapes. */
constexpr size_t FILE_MAX_BYTES = RPC_MAX_FRAME_BYTES / 2;

/* A missing file is STORE_MISS. */
[[nodiscard]] algal_status document_load(algal_str *out, tool_use *use, const confined_path *path, algal_error *err);
[[nodiscard]] algal_status document_save(tool_use *use, const confined_path *path, algal_str text, algal_error *err);

/*
 * A model writes a whole file from what it last saw of it, and so would wipe out what the person has typed since.
 * A file that it has not seen in this session is not stale, and nor is any to an organism.
 */
void document_mark_seen(tool_use *use, const confined_path *path, algal_str text);
bool document_is_stale(tool_use *use, const confined_path *path, algal_str text);

bool looks_binary(algal_str bytes);
size_t count_newlines(algal_str text);
