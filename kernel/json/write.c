/* Canonical text and digests. A value knows its size, so the writer fills a buffer of exactly that length. */
#include "kernel/json/internal.h"

/* What follows the backslash for each byte that needs one. */
static const char escapes[256] = {
    'u', 'u', 'u', 'u', 'u', 'u', 'u', 'u', 'b', 't', 'n', 'u', 'f', 'r', 'u', 'u',         'u',
    'u', 'u', 'u', 'u', 'u', 'u', 'u', 'u', 'u', 'u', 'u', 'u', 'u', 'u', 'u', ['"'] = '"', ['\\'] = '\\',
};

/* Where large values were written last, so that one which many cells passed along is copied and not written again. */
typedef struct writer {
    struct written {
        const algal_json *value;
        const char *text;
    } recent[32];
} writer;

constexpr size_t REMEMBER_FROM = 1024;

size_t json_quoted_size(algal_str text)
{
    size_t size = text.len + 2;
    for (size_t i = 0; i < text.len; i++) {
        char escape = escapes[(uint8_t)text.ptr[i]];
        if (escape)
            size += escape == 'u' ? 5 : 1;
    }
    return size;
}

static char *write_quoted(char *out, algal_str text)
{
    *out++ = '"';
    for (size_t i = 0; i < text.len; i++) {
        uint8_t byte = (uint8_t)text.ptr[i];
        if (!escapes[byte]) {
            *out++ = (char)byte;
            continue;
        }
        *out++ = '\\';
        *out++ = escapes[byte];
        if (escapes[byte] == 'u') {
            out = mempcpy(out, byte < 16 ? "000" : "001", 3);
            *out++ = "0123456789abcdef"[byte & 15];
        }
    }
    *out++ = '"';
    return out;
}

static char *write_value(char *out, const algal_json *value, writer *state);

static char *write_container(char *out, const algal_json *value, writer *state)
{
    bool is_object = value->kind == ALGAL_JSON_OBJECT;
    *out++ = is_object ? '{' : '[';
    for (size_t i = 0; i < value->count; i++) {
        if (i)
            *out++ = ',';
        if (is_object) {
            out = write_quoted(out, value->members[i].key);
            *out++ = ':';
        }
        out = write_value(out, is_object ? value->members[i].value : value->items[i], state);
    }
    *out++ = is_object ? '}' : ']';
    return out;
}

static char *write_afresh(char *out, const algal_json *value, writer *state)
{
    switch (value->kind) {
    case ALGAL_JSON_NULL:
        return mempcpy(out, "null", value->size);
    case ALGAL_JSON_BOOL:
        return mempcpy(out, value->boolean ? "true" : "false", value->size);
    case ALGAL_JSON_NUMBER:
        return mempcpy(out, value->spelling, value->size);
    case ALGAL_JSON_STRING:
        if (value->size > value->string.len + 2)
            return write_quoted(out, value->string);
        *out = '"';
        return mempcpy(mempcpy(out + 1, value->string.ptr, value->string.len), "\"", 1);
    default:
        return write_container(out, value, state);
    }
}

static char *write_value(char *out, const algal_json *value, writer *state)
{
    if (value->memo && value->memo->text)
        return mempcpy(out, value->memo->text, value->size);
    if (value->size < REMEMBER_FROM)
        return write_afresh(out, value, state);

    struct written *earlier = &state->recent[value->size % COUNT_OF(state->recent)];
    if (earlier->value == value)
        return mempcpy(out, earlier->text, value->size);
    char *end = write_afresh(out, value, state);
    *earlier = (struct written){value, out};
    return end;
}

static algal_str write_text(char *out, const algal_json *value)
{
    writer state = {};
    write_value(out, value, &state);
    return (algal_str){out, value->size};
}

void buffer_add_json(buffer *out, const algal_json *value)
{
    out->len += write_text(buffer_reserve(out, value->size), value).len;
}

algal_str algal_json_text(algal_arena *arena, const algal_json *value)
{
    buffer out = {.arena = arena};
    buffer_add_json(&out, value);
    return buffer_str(&out);
}

algal_str json_text_view(algal_arena *arena, const algal_json *value)
{
    return value->memo && value->memo->text ? (algal_str){value->memo->text, value->size}
                                            : algal_json_text(arena, value);
}

algal_str json_show(algal_arena *arena, const algal_json *value)
{
    return value->kind == ALGAL_JSON_STRING ? value->string : algal_json_text(arena, value);
}

algal_status json_check_bounds(const algal_json *value, algal_error *err)
{
    if (value->height > JSON_MAX_DEPTH)
        return FAIL(err, ALGAL_BUDGET_EXHAUSTED, "JSON depth exceeds 64");
    if (value->size > JSON_MAX_BYTES)
        return FAIL_HINT(err, ALGAL_BUDGET_EXHAUSTED, "the limit is 64 MiB", "canonical document bytes");
    return ALGAL_OK;
}

static algal_digest hash_remembered(const algal_json *value, const struct algal_json_memo *memo)
{
    SCOPED_ARENA(scratch);
    algal_str text = json_text_view(&scratch, value);
    hasher hash = memo->start_hash ? *memo->start_hash : hasher_start();
    hasher_add(&hash, str_drop(text, memo->start_len));
    return hasher_finish(hash);
}

algal_digest algal_json_digest(const algal_json *value)
{
    struct algal_json_memo *memo = value->memo;
    if (!memo) {
        char text[JSON_MEMO_FROM];
        return digest_of(write_text(text, value));
    }
    if (atomic_load(&memo->state) == MEMO_FILLED)
        return memo->digest;

    /* Threads may race to this point. Each has the right answer, and the first one keeps it. */
    algal_digest digest = hash_remembered(value, memo);
    typeof_unqual(memo->state) expected = MEMO_EMPTY;
    if (atomic_compare_exchange_strong(&memo->state, &expected, MEMO_FILLING)) {
        memo->digest = digest;
        atomic_store(&memo->state, MEMO_FILLED);
    }
    return digest;
}

/* The length of the text before the comma that will lead to the `digest` member; 0 if that is not between two others.
 */
static size_t seal_offset(const algal_json *body)
{
    size_t offset = 0;
    EACH_MEMBER (member, body) {
        if (json_key_compare(member->key, STR("digest")) > 0)
            return offset;
        offset += 1 + json_quoted_size(member->key) + 1 + member->value->size;
    }
    return 0;
}

/* The body is written and hashed once: the sealed text is the same buffer with one member let in. */
const algal_json *json_seal(algal_digest *out, algal_arena *arena, const algal_json *body)
{
    constexpr size_t seal_len = sizeof ",\"digest\":\"\"" - 1 + DIGEST_TEXT_LEN;
    body = json_without(arena, body, STR("digest"));
    char *storage = arena_alloc(arena, body->size + seal_len);
    algal_str text = write_text(storage, body);
    size_t offset = seal_offset(body);

    hasher start = hasher_start();
    hasher_add(&start, str_take(text, offset));
    hasher whole = start;
    hasher_add(&whole, str_drop(text, offset));
    *out = hasher_finish(whole);

    const algal_json *digest = JSON(arena, *out);
    const algal_json *sealed = JSON_WITH(arena, body, MEMBER("digest", digest));
    if (offset && sealed->memo) {
        memmove(storage + offset + seal_len, storage + offset, body->size - offset);
        write_text(stpcpy(storage + offset, ",\"digest\":"), digest);
        sealed->memo->text = storage;
        sealed->memo->start_hash = arena_copy(arena, &start, sizeof start);
        sealed->memo->start_len = offset;
    }
    return sealed;
}

bool json_seal_is_intact(const algal_json *sealed)
{
    SCOPED_ARENA(scratch);
    algal_digest claimed;
    return algal_digest_parse(&claimed, json_str(JSON_GET(sealed, "digest"))) &&
           digest_equal(claimed, algal_json_digest(json_without(&scratch, sealed, STR("digest"))));
}
