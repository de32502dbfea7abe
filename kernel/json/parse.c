/*
 * Strict parsing. jsmn finds where each token ends, but accepts much that is not JSON; the descent here checks the
 * punctuation between tokens and the inside of each one. It asks for tokens a few at a time, so that a document that
 * is too deep or too long is refused before jsmn has worked through it.
 */
#include "kernel/base/text.h"
#include "kernel/json/internal.h"
#include "kernel/os/file.h"

#include <limits.h>
#include <math.h>

#define JSMN_STATIC
#define JSMN_PARENT_LINKS
#include <jsmn.h>

constexpr size_t MAX_NESTING = 127;
constexpr unsigned TOKENS_AT_A_TIME = 256;

typedef struct parser {
    algal_arena *arena;
    algal_error *err;
    algal_str text;
    size_t at;
    size_t values_left;
    size_t rewrites; /* places so far where the canonical text differs from this text */

    algal_arena scratch;
    json_members open_members; /* of every container that is still open; an item has no key */
    algal_arena token_storage;
    jsmn_parser tokenizer;
    jsmntok_t *tokens;
    size_t token_capacity;
    unsigned next_token;
} parser;

static algal_status fail_at(parser *p, size_t offset, const char *message)
{
    text_position position = text_locate(p->text, offset);
    algal_error_set(p->err, ALGAL_PARSE_FAILED, "%s", message);
    error_at(p->err, "line %zu, column %zu", position.line, position.column);
    return ALGAL_PARSE_FAILED;
}

static char peek(const parser *p)
{
    return p->at < p->text.len ? p->text.ptr[p->at] : '\0';
}

static algal_status fail_expecting(parser *p, const char *message)
{
    algal_str rest = str_drop(p->text, p->at);
    algal_status status = fail_at(p, p->at, message);
    if (rest.len == 0)
        error_hint(p->err, p->at ? "the text ends too soon" : "the text is empty");
    else if (rest.ptr[0] == '/' || rest.ptr[0] == '#')
        error_hint(p->err, "JSON has no comments");
    else if (rest.ptr[0] == '\'' || str_starts_with(rest, STR("“")) || str_starts_with(rest, STR("”")))
        error_hint(p->err, "JSON strings take straight double quotes");
    else if (rest.ptr[0] == '\0' || (uint8_t)rest.ptr[0] >= 0x80)
        error_hint(p->err, "found the character U+%04X", (unsigned)text_next(&rest));
    return status;
}

static void skip_space(parser *p)
{
    for (char c = peek(p); c == ' ' || c == '\n' || c == '\r' || c == '\t'; c = peek(p)) {
        p->at++;
        p->rewrites++;
    }
}

static bool accept(parser *p, char expected)
{
    skip_space(p);
    if (peek(p) != expected)
        return false;
    p->at++;
    return true;
}

/* The text of the token that starts at `offset`, or the absent view when jsmn found none there. */
static algal_str take_token(parser *p, size_t offset)
{
    if (p->next_token == p->tokenizer.toknext) {
        unsigned limit = p->next_token + TOKENS_AT_A_TIME;
        p->tokens = arena_make_room(&p->token_storage, p->tokens, &p->token_capacity, limit, sizeof *p->tokens);
        (void)jsmn_parse(&p->tokenizer, p->text.ptr, p->text.len, p->tokens, limit);
        if (p->next_token == p->tokenizer.toknext)
            return (algal_str){};
    }
    jsmntok_t token = p->tokens[p->next_token++];
    if ((size_t)token.start != offset)
        return (algal_str){};
    return (algal_str){p->text.ptr + offset, token.end > token.start ? (size_t)(token.end - token.start) : 0};
}

/* jsmn has checked that four hex digits follow each \u. */
static int32_t read_code_unit(const char *digits)
{
    int32_t unit = 0;
    for (size_t i = 0; i < 4; i++)
        unit = (unit * 16) + (digits[i] <= '9' ? digits[i] - '0' : (digits[i] | 0x20) - 'a' + 10);
    return unit;
}

/* Takes `uXXXX`, and the second half if it is a surrogate pair. Gives -1 for a lone half. */
static int32_t take_unicode_escape(algal_str *raw)
{
    int32_t high = read_code_unit(raw->ptr + 1);
    *raw = str_drop(*raw, 5);
    if (high < 0xD800 || high > 0xDFFF)
        return high;
    if (high > 0xDBFF || !str_starts_with(*raw, STR("\\u")))
        return -1;
    int32_t low = read_code_unit(raw->ptr + 2);
    *raw = str_drop(*raw, 6);
    return low >= 0xDC00 && low <= 0xDFFF ? 0x10000 + ((high - 0xD800) << 10) + (low - 0xDC00) : -1;
}

static algal_status unescape(algal_str *out, parser *p, algal_str raw)
{
    static const char meanings[128] = {['"'] = '"',  ['\\'] = '\\', ['/'] = '/',  ['b'] = '\b',
                                       ['f'] = '\f', ['n'] = '\n',  ['r'] = '\r', ['t'] = '\t'};
    buffer text = {.arena = p->arena};
    buffer_reserve(&text, raw.len);
    for (algal_str plain; str_split(&plain, &raw, STR("\\"));) {
        buffer_add(&text, plain);
        if (!raw.ptr)
            break;
        char letter = raw.ptr[0];
        p->rewrites += letter == 'u' || letter == '/';
        if (letter != 'u') {
            buffer_add_char(&text, meanings[(uint8_t)letter]);
            raw = str_drop(raw, 1);
            continue;
        }
        size_t offset = (size_t)(raw.ptr - p->text.ptr) - 1;
        int32_t codepoint = take_unicode_escape(&raw);
        if (codepoint < 0)
            return fail_at(p, offset, "half of a surrogate pair");
        buffer_add_codepoint(&text, codepoint);
    }
    *out = buffer_str(&text);
    return ALGAL_OK;
}

/* string = '"' character* '"' */
static algal_status parse_string(algal_str *out, bool *escaped, parser *p)
{
    size_t start = p->at + 1;
    algal_str raw = take_token(p, start);
    if (!raw.ptr) {
        algal_status status = fail_at(p, p->at, "a string is not closed or has a bad escape");
        error_hint(p->err, "write a backslash as \\\\");
        return status;
    }
    uint8_t controls = 0;
    uint8_t backslashes = 0;
    for (size_t i = 0; i < raw.len; i++) {
        controls |= (uint8_t)raw.ptr[i] < ' ';
        backslashes |= raw.ptr[i] == '\\';
    }
    for (size_t i = 0; controls && i < raw.len; i++)
        if ((uint8_t)raw.ptr[i] < ' ')
            return fail_at(p, start + i, "a line break, tab or control character in a string must be escaped");

    p->at = start + raw.len + 1;
    *out = raw;
    *escaped = backslashes;
    return backslashes ? unescape(out, p, raw) : ALGAL_OK;
}

static bool take_digits(algal_str *text)
{
    size_t count = 0;
    while (count < text->len && text->ptr[count] >= '0' && text->ptr[count] <= '9')
        count++;
    *text = str_drop(*text, count);
    return count > 0;
}

static bool take_one_of(algal_str *text, char a, char b)
{
    bool found = text->len && (text->ptr[0] == a || text->ptr[0] == b);
    *text = str_drop(*text, found);
    return found;
}

/* number = '-'? ('0' | digit+) ('.' digit+)? ([eE] [+-]? digit+)? */
static bool is_number(algal_str text)
{
    take_one_of(&text, '-', '-');
    if (!take_one_of(&text, '0', '0') && !take_digits(&text))
        return false;
    if (take_one_of(&text, '.', '.') && !take_digits(&text))
        return false;
    if (take_one_of(&text, 'e', 'E')) {
        take_one_of(&text, '+', '-');
        if (!take_digits(&text))
            return false;
    }
    return text.len == 0;
}

/* literal = 'null' | 'true' | 'false' | number */
static algal_status parse_literal(const algal_json **out, parser *p)
{
    algal_str word = take_token(p, p->at);
    if (is_number(word)) {
        double number = json_number_parse(word);
        if (!isfinite(number))
            return fail_at(p, p->at, "the number is too large");
        *out = algal_json_number(p->arena, number);
        p->rewrites += !str_equal(word, (algal_str){(*out)->spelling, (*out)->size});
    } else if (str_is(word, "true") || str_is(word, "false")) {
        *out = algal_json_bool(word.ptr[0] == 't');
    } else if (str_is(word, "null")) {
        *out = JSON_NULL;
    } else {
        return fail_expecting(p, "expected a JSON value");
    }
    p->at += word.len;
    return ALGAL_OK;
}

/* key = string ':' */
static algal_status parse_key(algal_str *out, parser *p)
{
    bool escaped;
    if (peek(p) != '"')
        return fail_expecting(p, "expected a key in double quotes");
    TRY(parse_string(out, &escaped, p));
    return accept(p, ':') ? ALGAL_OK : fail_expecting(p, "expected ':' after the key");
}

static const algal_json *close_container(parser *p, size_t first, bool is_object)
{
    size_t count = p->open_members.count - first;
    const algal_member *members = p->open_members.items + first;
    p->open_members.count = first;
    if (is_object) {
        for (size_t i = 1; i < count; i++)
            p->rewrites += json_key_compare(members[i - 1].key, members[i].key) >= 0;
        return json_adopt_object(p->arena, arena_copy(p->arena, members, count * sizeof *members), count);
    }
    const algal_json **items = NEW_ARRAY(p->arena, const algal_json *, count);
    for (size_t i = 0; i < count; i++)
        items[i] = members[i].value;
    return json_adopt_array(p->arena, items, count);
}

static algal_status parse_value(const algal_json **out, parser *p, size_t depth);

/* array = '[' (value (',' value)*)? ']'      object = '{' (key value (',' key value)*)? '}' */
static algal_status parse_container(const algal_json **out, parser *p, size_t depth)
{
    bool is_object = peek(p) == '{';
    char closer = is_object ? '}' : ']';
    if (depth > MAX_NESTING)
        return fail_at(p, p->at, "JSON is nested more than 127 levels deep");
    take_token(p, p->at++);
    if (accept(p, closer)) {
        *out = is_object ? json_empty_object() : json_empty_array();
        return ALGAL_OK;
    }

    size_t first = p->open_members.count;
    do {
        size_t comma = p->at - 1;
        if (accept(p, closer))
            return fail_at(p, comma, "JSON allows no comma after the last item");
        algal_member member = {};
        if (is_object)
            TRY(parse_key(&member.key, p));
        TRY(parse_value(&member.value, p, depth));
        PUSH(&p->scratch, &p->open_members, member);
    } while (accept(p, ','));
    if (!accept(p, closer))
        return fail_expecting(p, is_object ? "expected ',' or '}'" : "expected ',' or ']'");
    *out = close_container(p, first, is_object);
    return ALGAL_OK;
}

/* value = object | array | string | literal */
static algal_status parse_value(const algal_json **out, parser *p, size_t depth)
{
    if (p->values_left-- == 0)
        return FAIL(p->err, ALGAL_BUDGET_EXHAUSTED, "the document has too many JSON values");
    skip_space(p);
    size_t start = p->at;
    size_t rewrites = p->rewrites;

    if (peek(p) == '{' || peek(p) == '[') {
        TRY(parse_container(out, p, depth + 1));
    } else if (peek(p) == '"') {
        algal_str text;
        bool escaped;
        TRY(parse_string(&text, &escaped, p));
        *out = json_adopt_string(p->arena, text, escaped ? json_quoted_size(text) : text.len + 2);
    } else {
        return parse_literal(out, p);
    }
    /* Text that is canonical already, as in a store or a receipt, never needs writing again. */
    if ((*out)->memo && p->rewrites == rewrites)
        (*out)->memo->text = p->text.ptr + start;
    return ALGAL_OK;
}

static algal_status parse_document(const algal_json **out, parser *p)
{
    if (p->text.len > INT_MAX)
        return FAIL(p->err, ALGAL_BUDGET_EXHAUSTED, "the document is larger than 2 GiB");
    size_t valid = text_valid_prefix(p->text);
    if (valid < p->text.len)
        return fail_at(p, valid, "the text is not UTF-8");
    TRY(parse_value(out, p, 0));
    skip_space(p);
    return p->at == p->text.len ? ALGAL_OK : fail_expecting(p, "unexpected text after the JSON value");
}

algal_status json_parse_in_place(const algal_json **out, algal_arena *arena, algal_str text, size_t max_values,
                                 algal_error *err)
{
    parser p = {.arena = arena, .err = err, .text = text, .values_left = max_values};
    if (!text.ptr)
        p.text = STR("");
    jsmn_init(&p.tokenizer);
    algal_status status = parse_document(out, &p);
    algal_arena_free(&p.scratch);
    algal_arena_free(&p.token_storage);
    return status;
}

algal_status algal_json_parse(const algal_json **out, algal_arena *arena, algal_str text, algal_error *err)
{
    return json_parse_in_place(out, arena, str_copy(arena, text), JSON_MAX_VALUES, err);
}

algal_status json_read_file(const algal_json **out, algal_arena *arena, const char *path, size_t limit,
                            algal_error *err)
{
    algal_str text;
    TRY(file_read_text(&text, arena, path, limit, err));
    TRY_AT(json_parse_in_place(out, arena, text, JSON_MAX_VALUES, err), err, "%s", file_label(path));
    TRY_AT(json_check_bounds(*out, err), err, "%s", file_label(path));
    return ALGAL_OK;
}

algal_status json_read_config(const algal_json **out, algal_arena *arena, const char *path, size_t limit,
                              algal_error *err)
{
    TRY(json_read_file(out, arena, path, limit, err));
    *out = json_without(arena, *out, STR("$schema"));
    return ALGAL_OK;
}
