#include "acp/agent/prompt.h"

#include <ctype.h>
#include <stdlib.h>

static bool has_type(const algal_json *block, const char *type)
{
    return json_is_str(JSON_GET(block, "type"), str_of(type));
}

static algal_str text_of(const algal_json *block)
{
    return has_type(block, "text") ? json_str(JSON_GET(block, "text")) : (algal_str){};
}

static bool is_well_formed(const algal_json *block)
{
    if (has_type(block, "image"))
        return json_str(JSON_GET(block, "data")).ptr && json_str(JSON_GET(block, "mimeType")).ptr;
    if (has_type(block, "resource_link"))
        return json_str(JSON_GET(block, "uri")).ptr && json_str(JSON_GET(block, "name")).ptr;
    if (!has_type(block, "resource"))
        return text_of(block).ptr;
    const algal_json *resource = JSON_GET(block, "resource");
    return json_str(JSON_GET(resource, "uri")).ptr &&
           (json_str(JSON_GET(resource, "text")).ptr || json_str(JSON_GET(resource, "blob")).ptr);
}

algal_status prompt_check(const algal_json *blocks, algal_error *err)
{
    if (!json_is(blocks, ALGAL_JSON_ARRAY))
        return FAIL(err, ALGAL_PARSE_FAILED, "prompt must be an array of content blocks");
    for (size_t i = 0; i < blocks->count; i++) {
        if (!is_well_formed(blocks->items[i]))
            return FAIL(err, ALGAL_PARSE_FAILED,
                        "prompt[%zu] is not a whole text, image, resource_link or resource block", i);
    }
    return ALGAL_OK;
}

/* ---- Mentions ---- */

static algal_str percent_decode(algal_arena *arena, algal_str text)
{
    buffer out = {.arena = arena};
    for (size_t i = 0; i < text.len; i++) {
        bool escaped = text.ptr[i] == '%' && i + 2 < text.len && isxdigit((unsigned char)text.ptr[i + 1]) &&
                       isxdigit((unsigned char)text.ptr[i + 2]);
        if (escaped) {
            buffer_add_char(&out, (char)strtol((char[]){text.ptr[i + 1], text.ptr[i + 2], '\0'}, nullptr, 16));
            i += 2;
        } else {
            buffer_add_char(&out, text.ptr[i]);
        }
    }
    return buffer_str(&out);
}

/* Editors write `L3`, `L3:9`, `L3-9` or `L3-L9`. */
static void read_line_range(mention *file, const char *fragment)
{
    if (fragment[0] != 'L')
        return;
    char *rest;
    file->first_line = strtoul(fragment + 1, &rest, 10);
    size_t last = strtoul(rest + strspn(rest, ":-L"), nullptr, 10);
    file->last_line = last > file->first_line ? last : file->first_line;
}

static mention read_mention(algal_arena *arena, const algal_json *block)
{
    const algal_json *source = has_type(block, "resource") ? JSON_GET(block, "resource") : block;
    algal_str uri = json_str(JSON_GET(source, "uri"));
    mention file = {.label = uri, .content = json_str(JSON_GET(source, "text"))};
    if (!str_strip_prefix(&uri, STR("file://localhost")) && !str_strip_prefix(&uri, STR("file://")))
        return file;

    algal_str before_fragment;
    algal_str path;
    str_split(&before_fragment, &uri, STR("#"));
    str_split(&path, &before_fragment, STR("?"));
    read_line_range(&file, str_cstr(arena, uri));
    file.path = percent_decode(arena, path);
    file.label = file.first_line == 0
                     ? file.path
                     : str_format(arena, "%.*s:%zu-%zu", STR_ARG(file.path), file.first_line, file.last_line);
    return file;
}

/* ---- Commands ---- */

/* The name in `/NAME` at the start of `text`, or the absent view. A path such as `/usr/bin` is no command. */
static algal_str command_at(algal_str text)
{
    text = str_trim(text);
    if (!str_strip_prefix(&text, STR("/")))
        return (algal_str){};
    size_t len = 0;
    while (len < text.len && !isspace((unsigned char)text.ptr[len]))
        len++;
    algal_str name = str_take(text, len);
    return len > 0 && !str_contains(name, STR("/")) ? name : (algal_str){};
}

/* Some editors put context in blocks of its own before what was typed. */
static size_t command_block(const algal_json *blocks)
{
    for (size_t i = 0; i < blocks->count; i++) {
        algal_str text = text_of(blocks->items[i]);
        if (command_at(text).ptr && (i == 0 || str_starts_with(text, STR("/"))))
            return i;
    }
    return SIZE_MAX;
}

static algal_str after_command(algal_str text, algal_str name)
{
    return str_drop(text, str_find(text, STR("/")) + 1 + name.len);
}

static void read_blocks(prompt *out, algal_arena *arena, size_t first)
{
    buffer text = {.arena = arena};
    bool follows_text = false;
    for (size_t i = first; i < out->blocks->count; i++) {
        const algal_json *block = out->blocks->items[i];
        algal_str piece = text_of(block);
        if (piece.ptr && i == first && out->command.ptr) {
            piece = after_command(piece, out->command);
            while (piece.len > 0 && isspace((unsigned char)piece.ptr[0]))
                piece = str_drop(piece, 1);
        } else if (!piece.ptr && !has_type(block, "image")) {
            mention file = read_mention(arena, block);
            if (!follows_text && text.len > 0)
                buffer_add_char(&text, ' ');
            file.offset = text.len;
            PUSH(arena, &out->mentions, file);
            piece = file.label;
        } else if (piece.ptr && follows_text && text.len > 0 && !isspace((unsigned char)text.ptr[text.len - 1])) {
            buffer_add_char(&text, '\n');
        }
        buffer_add(&text, piece);
        follows_text = has_type(block, "text");
    }
    while (follows_text && text.len > 0 && isspace((unsigned char)text.ptr[text.len - 1]))
        text.len--;
    out->text = buffer_str(&text);
}

prompt prompt_read_plain(algal_arena *arena, const algal_json *blocks)
{
    prompt plain = {.blocks = blocks};
    read_blocks(&plain, arena, 0);
    return plain;
}

prompt prompt_read(algal_arena *arena, const algal_json *blocks)
{
    size_t first = command_block(blocks);
    if (first == SIZE_MAX)
        return prompt_read_plain(arena, blocks);
    prompt given = {.blocks = blocks, .command = command_at(text_of(blocks->items[first]))};
    read_blocks(&given, arena, first);
    return given;
}

const algal_json *prompt_rename_command(algal_arena *arena, const prompt *given, algal_str name)
{
    json_items blocks = {};
    EACH_ITEM (block, given->blocks)
        PUSH(arena, &blocks, *block);
    size_t index = command_block(given->blocks);
    if (index < blocks.count) {
        algal_str text = STR_JOIN(arena, STR("/"), name, after_command(text_of(blocks.items[index]), given->command));
        blocks.items[index] = JSON_WITH(arena, blocks.items[index], MEMBER("text", text));
    }
    return json_array_of(arena, blocks);
}
