#include "kernel/memory/words.h"

#include "kernel/base/text.h"

#include <math.h>
#include <stdlib.h>
#include <utf8proc.h>

constexpr size_t SNIPPET_BYTES = 160;
constexpr size_t SNIPPET_STEP = 24;

/* ---- Passages ---- */

static size_t passage_length(algal_str text)
{
    static const algal_str breaks[] = {STR_INIT("\n\n"), STR_INIT("\n"), STR_INIT(" "), STR_INIT(",")};
    if (text.len <= PASSAGE_MAX_BYTES)
        return text.len;
    /* A break near the start would leave a heading by itself. */
    for (size_t i = 0; i < COUNT_OF(breaks); i++)
        for (size_t len = PASSAGE_MAX_BYTES; len >= PASSAGE_MAX_BYTES / 8; len--)
            if (text.ptr[len] == breaks[i].ptr[0] && str_starts_with(str_drop(text, len), breaks[i]))
                return len;
    return text_head(text, PASSAGE_MAX_BYTES).len;
}

str_list passages_of(algal_arena *arena, algal_str text)
{
    str_list passages = {};
    while (text.len) {
        algal_str passage = str_take(text, passage_length(text));
        if (str_trim(passage).len)
            PUSH(arena, &passages, passage);
        text = str_drop(text, passage.len);
        while (str_strip_prefix(&text, STR("\n"))) {
        }
    }
    return passages;
}

/* ---- Words ---- */

static algal_str fold_case(algal_arena *arena, algal_str text)
{
    char *lower = arena_alloc(arena, text.len + 1);
    uint8_t all = 0;
    for (size_t i = 0; i < text.len; i++) {
        char c = text.ptr[i];
        all |= (uint8_t)c;
        lower[i] = (char)(c >= 'A' && c <= 'Z' ? c + ('a' - 'A') : c);
    }
    if (all < 0x80)
        return (algal_str){lower, text.len};
    utf8proc_uint8_t *folded;
    // NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange): the enum is a set of flags.
    utf8proc_option_t options = UTF8PROC_COMPOSE | UTF8PROC_COMPAT | UTF8PROC_CASEFOLD | UTF8PROC_IGNORE;
    utf8proc_ssize_t len = utf8proc_map((const utf8proc_uint8_t *)lower, (utf8proc_ssize_t)text.len, &folded, options);
    if (len < 0)
        return (algal_str){lower, text.len};
    arena_defer(arena, free, folded);
    return (algal_str){(const char *)folded, (size_t)len};
}

typedef enum letter_kind : uint8_t { NOT_LETTER, SPACED_LETTER, UNSPACED_LETTER } letter_kind;

static letter_kind take_letter(algal_str *text)
{
    char first = text->ptr[0];
    if ((uint8_t)first < 0x80) {
        *text = (algal_str){text->ptr + 1, text->len - 1};
        return (first >= 'a' && first <= 'z') || (first >= '0' && first <= '9') ? SPACED_LETTER : NOT_LETTER;
    }
    int32_t c = text_next(text);
    utf8proc_category_t category = utf8proc_category(c);
    if (category < UTF8PROC_CATEGORY_LU || category > UTF8PROC_CATEGORY_NO)
        return NOT_LETTER;
    bool is_southeast_asian = (c >= 0x0E00 && c <= 0x109F) || (c >= 0x1780 && c <= 0x17FF);
    return is_southeast_asian || utf8proc_charwidth(c) == 2 ? UNSPACED_LETTER : SPACED_LETTER;
}

static algal_str span(const char *from, const char *to)
{
    return (algal_str){from, (size_t)(to - from)};
}

str_list words_of(algal_arena *arena, algal_str text)
{
    str_list words = {};
    text = fold_case(arena, text);
    const char *word = text.ptr;
    const char *previous = text.ptr;
    letter_kind before = NOT_LETTER;
    while (text.len) {
        const char *here = text.ptr;
        letter_kind kind = take_letter(&text);
        if (before != SPACED_LETTER)
            word = here;
        else if (kind != SPACED_LETTER)
            PUSH(arena, &words, span(word, here));
        if (kind == UNSPACED_LETTER)
            PUSH(arena, &words, span(here, text.ptr));
        if (kind == UNSPACED_LETTER && before == UNSPACED_LETTER)
            PUSH(arena, &words, span(previous, text.ptr));
        before = kind;
        previous = here;
    }
    if (before == SPACED_LETTER)
        PUSH(arena, &words, span(word, text.ptr));
    return words;
}

uint64_t hash_bytes(algal_str bytes)
{
    uint64_t hash = 0xcbf29ce484222325;
    for (size_t i = 0; i < bytes.len; i++)
        hash = (hash ^ (uint8_t)bytes.ptr[i]) * 0x100000001b3;
    return hash;
}

void embed_words(float *out, str_list words)
{
    int32_t counts[LOCAL_DIMENSION] = {};
    EACH (word, words) {
        for (size_t i = 0; i + 3 <= word->len; i++) {
            uint64_t hash = hash_bytes((algal_str){word->ptr + i, 3});
            counts[hash % LOCAL_DIMENSION] += 1 - (2 * (int32_t)(hash % 2));
        }
    }
    int64_t squares = 0;
    for (size_t i = 0; i < LOCAL_DIMENSION; i++)
        squares += (int64_t)counts[i] * counts[i];
    double norm = squares ? sqrt((double)squares) : 1;
    for (size_t i = 0; i < LOCAL_DIMENSION; i++)
        out[i] = (float)(counts[i] / norm);
}

/* ---- Queries ---- */

vocabulary vocabulary_of(algal_arena *arena, algal_str text)
{
    vocabulary distinct = {};
    str_list words = words_of(arena, text);
    EACH (word, words) {
        void **place = table_slot(&distinct.places, arena, *word);
        if (*place)
            continue;
        *place = arena_copy(arena, &distinct.words.count, sizeof(size_t));
        PUSH(arena, &distinct.words, *word);
    }
    return distinct;
}

size_t vocabulary_count(const vocabulary *wanted, algal_str text)
{
    SCOPED_ARENA(scratch);
    bool *seen = NEW_ARRAY(&scratch, bool, wanted->words.count);
    str_list words = words_of(&scratch, text);
    size_t count = 0;
    EACH (word, words) {
        const size_t *place = table_get(&wanted->places, *word);
        if (place && !seen[*place]) {
            seen[*place] = true;
            count++;
        }
    }
    return count;
}

static algal_str collapse_spaces(algal_arena *arena, algal_str text)
{
    buffer line = {.arena = arena};
    text = str_trim(text);
    for (size_t i = 0; i < text.len; i++) {
        if (str_trim((algal_str){text.ptr + i, 1}).len)
            buffer_add_char(&line, text.ptr[i]);
        else if (line.len && line.ptr[line.len - 1] != ' ')
            buffer_add_char(&line, ' ');
    }
    return buffer_str(&line);
}

/* A little further on, at the start of a word if one is near. */
static algal_str step_forward(algal_str text)
{
    text = str_drop(text, text_head(text, SNIPPET_STEP).len);
    size_t space = str_find(str_take(text, SNIPPET_STEP), STR(" "));
    return space == STR_NOT_FOUND ? text : str_drop(text, space + 1);
}

algal_str vocabulary_snippet(algal_arena *arena, const vocabulary *wanted, algal_str text)
{
    algal_str line = collapse_spaces(arena, text);
    algal_str best = line;
    size_t most = vocabulary_count(wanted, text_head(line, SNIPPET_BYTES - 1));
    for (algal_str rest = line; rest.len > SNIPPET_BYTES - 1;) {
        rest = step_forward(rest);
        size_t count = vocabulary_count(wanted, text_head(rest, SNIPPET_BYTES - sizeof "…"));
        if (count > most) {
            most = count;
            best = rest;
        }
    }
    if (best.len < line.len)
        best = STR_JOIN(arena, STR("…"), best);
    return best.len <= SNIPPET_BYTES ? best : STR_JOIN(arena, text_head(best, SNIPPET_BYTES - 1), STR("…"));
}
