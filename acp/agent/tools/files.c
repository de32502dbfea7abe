#include "acp/agent/tools/files.h"

#include "kernel/base/table.h"
#include "kernel/base/text.h"

constexpr size_t SNIFF_BYTES = 8192;

bool looks_binary(algal_str bytes)
{
    return memchr(str_chars(bytes), '\0', str_take(bytes, SNIFF_BYTES).len);
}

size_t count_newlines(algal_str text)
{
    size_t count = 0;
    for (size_t i = 0; i < text.len; i++)
        count += text.ptr[i] == '\n';
    return count;
}

algal_status document_load(algal_str *out, tool_use *use, const confined_path *path, algal_error *err)
{
    agent_session *session = use->turn->session;
    /* The disk goes first, so that the editor is never asked for a pipe, a folder or a huge file. */
    algal_status on_disk = path_read(out, use->arena, path, FILE_MAX_BYTES, err);
    if (on_disk == ALGAL_OK && looks_binary(*out))
        return FAIL(err, ALGAL_IO_FAILED, "%s is not a UTF-8 text file", path->label);
    if (!session_can(session, "fs.readTextFile") || (on_disk != ALGAL_OK && on_disk != ALGAL_STORE_MISS))
        return on_disk;

    algal_str saved = on_disk == ALGAL_OK ? *out : STR("");
    SCOPED_ERROR(refusal);
    rpc_response response;
    algal_status status =
        session_call(&response, use->arena, session, "fs/read_text_file",
                     JSON_OBJECT(use->arena, MEMBER("path", path->editor)), use->turn->cancel, &refusal);
    if (status == ALGAL_CANCELLED)
        return error_move(err, &refusal);
    *out = status == ALGAL_OK ? json_str(JSON_GET(response.result, "content")) : (algal_str){};
    /* Editors have no common way to say that a file is missing: some give an error, and some no text. */
    if (on_disk == ALGAL_STORE_MISS && out->len == 0)
        return on_disk;
    if (!out->ptr)
        return FAIL(err, ALGAL_IO_FAILED, "the editor did not read %s: %.*s", path->label, STR_ARG(refusal.message));
    /* An editor that took another encoding for UTF-8 has lost characters, and an edit would save the loss. */
    if (!text_is_utf8(saved) && str_contains(*out, STR("\uFFFD")))
        *out = saved;
    return ALGAL_OK;
}

algal_status document_save(tool_use *use, const confined_path *path, algal_str text, algal_error *err)
{
    agent_session *session = use->turn->session;
    if (!session_can(session, "fs.writeTextFile"))
        return path_write(use->arena, path, text, err);

    TRY(path_make_parents(use->arena, path, err));
    use->completion = ALGAL_UNKNOWN;
    rpc_response response;
    TRY_AT(session_call(&response, use->arena, session, "fs/write_text_file",
                        JSON_OBJECT(use->arena, MEMBER("path", path->editor), MEMBER("content", text)),
                        use->turn->cancel, err),
           err, "the editor did not confirm writing %s", path->label);
    return ALGAL_OK;
}

/* ---- What the model has seen ---- */

/* Only turns use this, and they run one at a time. */
typedef struct seen_files {
    algal_arena arena;
    table digests; /* by real path */
} seen_files;

static void forget_files(void *state)
{
    algal_arena_free(&((seen_files *)state)->arena);
}

static seen_files *files_seen(const tool_use *use)
{
    static const char key;
    return use->turn->command.ptr ? nullptr : session_state(use->turn->session, &key, sizeof(seen_files), forget_files);
}

void document_mark_seen(tool_use *use, const confined_path *path, algal_str text)
{
    seen_files *seen = files_seen(use);
    if (!seen)
        return;
    algal_digest *digest = table_get(&seen->digests, str_of(path->real));
    if (!digest) {
        digest = NEW(&seen->arena, algal_digest);
        table_put(&seen->digests, &seen->arena, str_copy(&seen->arena, str_of(path->real)), digest);
    }
    *digest = digest_of(text);
}

bool document_is_stale(tool_use *use, const confined_path *path, algal_str text)
{
    const seen_files *seen = files_seen(use);
    const algal_digest *digest = seen ? table_get(&seen->digests, str_of(path->real)) : nullptr;
    return digest && !digest_equal(*digest, digest_of(text));
}
