/* Turning what a prompt points at into text. */
#include "acp/agent/prompt.h"
#include "acp/agent/tools/paths.h"
#include "kernel/base/text.h"
#include "kernel/store/store.h"

constexpr size_t MAX_MENTION_BYTES = 16'777'216;
/* A model is given only the path of a larger file, and reads what it needs. */
constexpr size_t MAX_INLINED_BYTES = 32'768;

static algal_status locate(confined_path *out, agent_turn *turn, const mention *file, bool may_ask, algal_error *err)
{
    algal_status status = path_in_session(out, turn->arena, turn->session, file->path, err);
    if (status == ALGAL_OK || !may_ask)
        return status;

    TRY(path_confine(out, turn->arena, (str_list){&STR("/"), 1, 1}, file->path, err));
    algal_str title = str_format(turn->arena, "Read %s, outside this session's folders", out->real);
    const algal_json *fields = JSON_OBJECT(turn->arena, MEMBER("title", title));
    return turn_permit(turn, nullptr, (turn_permission){.kind = "read", .fields = fields}, err);
}

static algal_status read_file(algal_str *out, agent_turn *turn, const confined_path *path, algal_error *err)
{
    if (!session_can(turn->session, "fs.readTextFile")) {
        TRY(path_read(out, turn->arena, path, MAX_MENTION_BYTES, err));
        str_strip_prefix(out, STR("\xEF\xBB\xBF"));
        return text_is_utf8(*out) ? ALGAL_OK : FAIL(err, ALGAL_PARSE_FAILED, "it is not UTF-8 text");
    }
    rpc_response response;
    TRY(session_call(&response, turn->arena, turn->session, "fs/read_text_file",
                     JSON_OBJECT(turn->arena, MEMBER("path", path->editor)), turn->cancel, err));
    *out = json_str(JSON_GET(response.result, "content"));
    return out->ptr ? ALGAL_OK : FAIL(err, ALGAL_PARSE_FAILED, "the editor gave no content");
}

static algal_str skip_lines(algal_str text, size_t count)
{
    algal_str line;
    algal_str rest = text;
    while (count > 0 && str_split(&line, &rest, STR("\n")))
        count--;
    return str_drop(text, text.len - rest.len);
}

algal_status mention_read(algal_str *out, agent_turn *turn, const mention *file, bool may_ask, algal_error *err)
{
    if (file->content.ptr || !file->path.ptr) {
        *out = file->content.ptr ? file->content : file->label;
        return ALGAL_OK;
    }
    confined_path path;
    TRY(locate(&path, turn, file, may_ask, err));
    if (file_is_folder(path.real)) {
        str_list names = {};
        TRY(folder_list(&names, turn->arena, path.real, err));
        *out = str_join(turn->arena, names.items, names.count, STR("\n"));
        return ALGAL_OK;
    }
    TRY_AT(read_file(out, turn, &path, err), err, "%s", path.label);
    if (file->first_line > 0) {
        *out = skip_lines(*out, file->first_line - 1);
        out->len -= skip_lines(*out, file->last_line - file->first_line + 1).len;
    }
    return ALGAL_OK;
}

static algal_status store_images(json_items *out, agent_turn *turn, algal_error *err)
{
    EACH_ITEM (block, turn->blocks) {
        const algal_json *resource = JSON_GET(*block, "resource");
        algal_str encoded = json_str(resource ? JSON_GET(resource, "blob") : JSON_GET(*block, "data"));
        algal_str type = json_str(JSON_GET(resource ? resource : *block, "mimeType"));
        if (!encoded.ptr || !str_starts_with(type, STR("image/")))
            continue;
        algal_str bytes;
        if (!base64_decode(&bytes, turn->arena, encoded))
            return FAIL(err, ALGAL_PARSE_FAILED, "an image in the prompt is not base64");
        algal_digest blob;
        TRY(store_put_blob(&blob, turn->session->store, bytes, err));
        PUSH(turn->arena, out, JSON_OBJECT(turn->arena, MEMBER("mimeType", type), MEMBER("blob", blob)));
    }
    return ALGAL_OK;
}

algal_status prompt_message(const algal_json **out, agent_turn *turn, algal_error *err)
{
    prompt given = prompt_read_plain(turn->arena, turn->blocks);
    /* A command reads its own inputs, and a coding agent its own files. */
    bool follow_links = !turn->command.ptr && turn->executor && !turn->executor->side_effects;
    buffer text = {.arena = turn->arena};
    buffer_add(&text, given.text);
    EACH (file, given.mentions) {
        SCOPED_ERROR(unreadable);
        algal_str content = file->content;
        bool inlined = content.ptr || (follow_links && file->path.ptr &&
                                       mention_read(&content, turn, file, false, &unreadable) == ALGAL_OK &&
                                       content.len <= MAX_INLINED_BYTES);
        if (inlined)
            buffer_add(&text, STR_JOIN(turn->arena, STR("\n\n"), file->label, STR(":\n"),
                                       markdown_block(turn->arena, "", content)));
    }
    json_items images = {};
    TRY(store_images(&images, turn, err));
    *out = JSON_OBJECT(turn->arena, MEMBER("role", "user"), MEMBER("text", buffer_str(&text)),
                       MEMBER_IF(images.count > 0, "images", json_array_of(turn->arena, images)));
    return ALGAL_OK;
}
