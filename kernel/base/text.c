#include "kernel/base/text.h"

#include <utf8proc.h>

constexpr int32_t REPLACEMENT_CHARACTER = 0xFFFD;

static bool is_continuation(char byte)
{
    return ((uint8_t)byte & 0xC0) == 0x80;
}

/* The length of the first character, or 0 when it is malformed. */
static size_t decode(int32_t *out, algal_str text)
{
    utf8proc_ssize_t len = utf8proc_iterate((const utf8proc_uint8_t *)text.ptr, (utf8proc_ssize_t)text.len, out);
    return len > 0 ? (size_t)len : 0;
}

static size_t skip_ascii(algal_str text, size_t at)
{
    for (uint64_t word; at + sizeof word <= text.len; at += sizeof word) {
        memcpy(&word, text.ptr + at, sizeof word);
        if (word & 0x8080808080808080)
            break;
    }
    while (at < text.len && (uint8_t)text.ptr[at] < 0x80)
        at++;
    return at;
}

size_t text_valid_prefix(algal_str text)
{
    size_t at = skip_ascii(text, 0);
    while (at < text.len) {
        int32_t codepoint;
        size_t len = decode(&codepoint, str_drop(text, at));
        if (len == 0)
            break;
        at = skip_ascii(text, at + len);
    }
    return at;
}

bool text_is_utf8(algal_str text)
{
    return text_valid_prefix(text) == text.len;
}

algal_str text_repair(algal_arena *arena, algal_str text)
{
    if (text_is_utf8(text))
        return text;
    buffer out = {.arena = arena};
    while (text.len)
        buffer_add_codepoint(&out, text_next(&text));
    return buffer_str(&out);
}

int32_t text_next(algal_str *text)
{
    int32_t codepoint;
    size_t len = decode(&codepoint, *text);
    *text = str_drop(*text, len ? len : 1);
    return len ? codepoint : REPLACEMENT_CHARACTER;
}

void buffer_add_codepoint(buffer *out, int32_t codepoint)
{
    out->len += (size_t)utf8proc_encode_char(codepoint, (utf8proc_uint8_t *)buffer_reserve(out, 4));
}

algal_str text_head(algal_str text, size_t max_bytes)
{
    while (max_bytes && max_bytes < text.len && is_continuation(text.ptr[max_bytes]))
        max_bytes--;
    return str_take(text, max_bytes);
}

algal_str text_tail(algal_str text, size_t max_bytes)
{
    if (text.len <= max_bytes)
        return text;
    text = str_drop(text, text.len - max_bytes);
    while (text.len && is_continuation(text.ptr[0]))
        text = str_drop(text, 1);
    return text;
}

algal_str text_first_characters(algal_str text, size_t count)
{
    algal_str rest = text;
    for (; count && rest.len; count--)
        text_next(&rest);
    return str_take(text, text.len - rest.len);
}

algal_str text_first_line(algal_str text, size_t count)
{
    text = str_trim(text);
    return str_trim(text_first_characters(str_take(text, str_find(text, STR("\n"))), count));
}

size_t text_utf16_length(algal_str text)
{
    size_t units = 0;
    for (size_t i = 0; i < text.len; i++)
        units += (size_t)!is_continuation(text.ptr[i]) + ((uint8_t)text.ptr[i] >= 0xF0);
    return units;
}

bool text_fits(algal_str text, size_t max_units)
{
    return text.len <= max_units || text_utf16_length(text) <= max_units;
}

/* UTF-16 order is byte order, except that U+E000 to U+FFFF (lead bytes EE and EF) follow the surrogate pairs. */
static int utf16_rank(char byte)
{
    int value = (uint8_t)byte;
    return value == 0xEE || value == 0xEF ? value + 0x100 : value;
}

int text_utf16_compare(algal_str a, algal_str b)
{
    size_t shared = a.len < b.len ? a.len : b.len;
    for (size_t i = 0; i < shared; i++)
        if (a.ptr[i] != b.ptr[i])
            return utf16_rank(a.ptr[i]) - utf16_rank(b.ptr[i]);
    return (a.len > b.len) - (a.len < b.len);
}

/*
 * utf8proc maps one character to one. The characters whose capital is several (ß, ﬁ, ᾳ) are those that case-fold to
 * several, and upper-casing the folded form gives it; İ and ẞ fold that way too but are capitals already.
 */
algal_str text_uppercase(algal_arena *arena, algal_str text)
{
    constexpr int32_t capital_dotted_i = 0x130;
    constexpr int32_t capital_sharp_s = 0x1E9E;
    buffer out = {.arena = arena};
    while (text.len) {
        int32_t codepoint = text_next(&text);
        int32_t folded[4];
        utf8proc_ssize_t count =
            utf8proc_decompose_char(codepoint, folded, COUNT_OF(folded), UTF8PROC_CASEFOLD, nullptr);
        if (count < 2 || codepoint == capital_dotted_i || codepoint == capital_sharp_s) {
            folded[0] = codepoint;
            count = 1;
        }
        for (utf8proc_ssize_t i = 0; i < count; i++)
            buffer_add_codepoint(&out, utf8proc_toupper(folded[i]));
    }
    return buffer_str(&out);
}

text_position text_locate(algal_str text, size_t offset)
{
    text_position position = {1, 1};
    for (size_t i = 0; i < offset && i < text.len; i++) {
        if (text.ptr[i] == '\n')
            position = (text_position){position.line + 1, 1};
        else if (!is_continuation(text.ptr[i]))
            position.column++;
    }
    return position;
}

bool text_drives_terminal(int32_t codepoint)
{
    bool reorders = (codepoint >= 0x202A && codepoint <= 0x202E) || (codepoint >= 0x2066 && codepoint <= 0x2069);
    return reorders || (utf8proc_category(codepoint) == UTF8PROC_CATEGORY_CC && codepoint != '\n' && codepoint != '\t');
}

algal_str text_printable(algal_arena *arena, algal_str text)
{
    buffer out = {.arena = arena};
    while (text.len) {
        if (str_starts_with(text, STR("\r\n")))
            text = str_drop(text, 1);
        int32_t codepoint = text_next(&text);
        if (text_drives_terminal(codepoint))
            buffer_printf(&out, "\\u%04x", (unsigned)codepoint);
        else
            buffer_add_codepoint(&out, codepoint);
    }
    return buffer_str(&out);
}

constexpr size_t LONGEST_WORD = 64;

static bool same_letter(char a, char b)
{
    return utf8proc_tolower((uint8_t)a) == utf8proc_tolower((uint8_t)b);
}

static uint8_t least(int a, int b)
{
    return (uint8_t)(a < b ? a : b);
}

/* Insertions, deletions, substitutions and swaps of neighbours, ignoring case. */
static size_t edit_distance(algal_str a, algal_str b)
{
    uint8_t cost[LONGEST_WORD + 1][LONGEST_WORD + 1] = {};
    for (size_t i = 0; i <= LONGEST_WORD; i++)
        cost[i][0] = cost[0][i] = (uint8_t)i;
    for (size_t i = 1; i <= a.len; i++) {
        for (size_t j = 1; j <= b.len; j++) {
            cost[i][j] = least(least(cost[i - 1][j], cost[i][j - 1]) + 1,
                               cost[i - 1][j - 1] + !same_letter(a.ptr[i - 1], b.ptr[j - 1]));
            if (i > 1 && j > 1 && a.ptr[i - 1] == b.ptr[j - 2] && a.ptr[i - 2] == b.ptr[j - 1])
                cost[i][j] = least(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    }
    return cost[a.len][b.len];
}

algal_str text_closest(algal_str word, const algal_str *candidates, size_t count)
{
    algal_str best = {};
    size_t too_far = (word.len < 6 ? 1 : word.len / 3) + 1;
    for (size_t i = 0; i < count && word.len <= LONGEST_WORD; i++) {
        size_t distance = candidates[i].len <= LONGEST_WORD ? edit_distance(word, candidates[i]) : too_far;
        if (distance < too_far) {
            too_far = distance;
            best = candidates[i];
        }
    }
    return best;
}
