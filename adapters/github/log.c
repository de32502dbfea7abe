#include "adapters/github/log.h"

#include "kernel/base/digest.h"
#include "kernel/base/text.h"

#include <ctype.h>

constexpr size_t MAX_RAW_LINE_BYTES = 4096;
constexpr size_t MAX_LINE_BYTES = 400;
constexpr size_t RECENT_BYTES = 3072;
constexpr size_t CLUE_BYTES = 1536;
constexpr int32_t ESCAPE = 0x1b;
constexpr int32_t BELL = 0x07;

/* Drops the rest of an escape sequence, by the grammar of ECMA-48. One that is never closed ends with its line. */
static void skip_sequence(algal_str *text)
{
    int32_t kind = text->len && text->ptr[0] != '\n' ? text_next(text) : 0;
    bool is_string = kind == ']' || kind == 'P' || kind == 'X' || kind == '^' || kind == '_';
    bool has_more = is_string || kind == '[' || (kind >= ' ' && kind < '0');
    while (has_more && text->len && text->ptr[0] != '\n' && text->ptr[0] != ESCAPE) {
        int32_t c = text_next(text);
        has_more = is_string ? c != BELL : c < (kind == '[' ? '@' : '0');
    }
}

static bool is_hidden(int32_t c)
{
    bool is_control = c < ' ' ? c != '\n' && c != '\t' : c >= 0x7f && c < 0xa0;
    bool turns_text = c == 0x200e || c == 0x200f || (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
    /* Tag characters show as nothing to a person, and a model reads them. */
    return is_control || turns_text || c == 0xfeff || (c >= 0xe0000 && c <= 0xe007f);
}

static void add_clean(buffer *out, algal_str text, size_t max_bytes, bool one_line)
{
    for (size_t end = out->len + max_bytes; text.len;) {
        if (out->len >= end) {
            buffer_add_cstr(out, "…");
            return;
        }
        int32_t c = text_next(&text);
        if (c == ESCAPE)
            skip_sequence(&text);
        else if (!is_hidden(c))
            buffer_add_codepoint(out, one_line && (c == '\n' || c == '\t') ? ' ' : c);
    }
}

algal_str log_clean(algal_arena *arena, algal_str text, size_t max_bytes)
{
    buffer out = {.arena = arena};
    add_clean(&out, text, max_bytes, false);
    return buffer_str(&out);
}

algal_str log_clean_line(algal_arena *arena, algal_str text, size_t max_bytes)
{
    buffer out = {.arena = arena};
    /* Checks are told apart by name, so two that differ only past the cut must stay different. */
    constexpr size_t tag_room = 32;
    add_clean(&out, text, text.len > max_bytes ? max_bytes - tag_room : max_bytes, true);
    if (text.len > max_bytes)
        buffer_printf(&out, " #%.16s", DIGEST_HEX(digest_of(text)));
    return buffer_str(&out);
}

log_sieve log_sieve_start(algal_arena *arena)
{
    buffer empty = {.arena = arena};
    return (log_sieve){empty, empty, empty, empty, .finished = false};
}

/* The runner starts each line with a time, such as `2027-01-05T19:47:56.1234567Z`. */
static algal_str without_time(algal_str line)
{
    str_strip_prefix(&line, STR("\xef\xbb\xbf"));
    size_t end = str_find(str_take(line, sizeof "2027-01-05T19:47:56.1234567Z"), STR("Z "));
    bool has_time = end != STR_NOT_FOUND && end > 10 && line.ptr[10] == 'T' && isdigit((uint8_t)line.ptr[0]);
    return has_time ? str_drop(line, end + 2) : line;
}

static bool is_clue(algal_str line)
{
    static const algal_str signs[] = {STR_INIT("error:"),   STR_INIT("Error:"), STR_INIT("error["),
                                      STR_INIT("error TS"), STR_INIT("ERROR"),  STR_INIT("FAIL"),
                                      STR_INIT("not ok"),   STR_INIT("panic"),  STR_INIT("Assertion"),
                                      STR_INIT("✖"),        STR_INIT("✗")};
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (str_contains(line, signs[i]))
            return true;
    return false;
}

static void scroll(log_sieve *sieve)
{
    algal_str rest = buffer_str(&sieve->recent);
    while (rest.len > RECENT_BYTES) {
        algal_str line = str_take(rest, str_find(rest, STR("\n")) + 1);
        if (sieve->clues.len + line.len <= CLUE_BYTES && is_clue(line))
            buffer_add(&sieve->clues, line);
        rest = str_drop(rest, line.len);
    }
    buffer_consume(&sieve->recent, sieve->recent.len - rest.len);
}

static void take_excerpt(log_sieve *sieve)
{
    scroll(sieve);
    sieve->found.len = 0;
    buffer_add(&sieve->found, buffer_str(&sieve->clues));
    buffer_add_cstr(&sieve->found, sieve->clues.len ? "…\n" : "");
    buffer_add(&sieve->found, buffer_str(&sieve->recent));
}

static void end_line(log_sieve *sieve)
{
    algal_str line = without_time(buffer_str(&sieve->line));
    sieve->line.len = 0;
    bool starts_step = str_starts_with(line, STR("##[group]Run "));
    if (str_starts_with(line, STR("Post job cleanup"))) {
        sieve->finished = true;
        return;
    }
    /* A step may be allowed to fail, so it is the last one with an error that counts. */
    if (starts_step)
        sieve->recent.len = sieve->clues.len = 0;
    if (!str_trim(line).len || str_starts_with(line, STR("##[endgroup]")))
        return;
    str_strip_prefix(&line, STR("##[group]"));
    add_clean(&sieve->recent, line, MAX_LINE_BYTES, false);
    buffer_add_char(&sieve->recent, '\n');
    if (str_starts_with(line, STR("##[error]")))
        take_excerpt(sieve);
    else if (sieve->recent.len > 4 * RECENT_BYTES)
        scroll(sieve);
}

void log_sieve_add(log_sieve *sieve, algal_str bytes)
{
    for (algal_str piece; !sieve->finished && str_split(&piece, &bytes, STR("\n"));) {
        buffer_add(&sieve->line, str_take(piece, MAX_RAW_LINE_BYTES - sieve->line.len));
        if (bytes.ptr)
            end_line(sieve);
    }
}

algal_str log_sieve_finish(log_sieve *sieve)
{
    end_line(sieve);
    if (!sieve->found.len)
        take_excerpt(sieve);
    return str_trim(buffer_str(&sieve->found));
}
