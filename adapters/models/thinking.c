#include "adapters/models/thinking.h"

static const struct {
    algal_str opening, closing;
} tags[] = {
    {STR_INIT("<think>"), STR_INIT("</think>")},
    {STR_INIT("<thinking>"), STR_INIT("</thinking>")},
};

static algal_str skip_space(algal_str text)
{
    algal_str trimmed = str_trim(text);
    return str_drop(text, trimmed.len ? (size_t)(trimmed.ptr - text.ptr) : text.len);
}

/* The length of `text` without an end that could grow into `tag`. */
static size_t length_before_partial(algal_str text, algal_str tag)
{
    for (size_t len = tag.len - 1; len; len--)
        if (str_ends_with(text, str_take(tag, len)))
            return text.len - len;
    return text.len;
}

static algal_str decide(thinking_splitter *splitter, algal_str text, bool whole)
{
    algal_str start = skip_space(text);
    bool may_be_tag = false;
    for (size_t i = 0; i < COUNT_OF(tags); i++) {
        if (str_strip_prefix(&start, tags[i].opening)) {
            *splitter = (thinking_splitter){THINKING_INSIDE, .closing = tags[i].closing};
            return start;
        }
        may_be_tag |= str_starts_with(tags[i].opening, start);
    }
    if (whole || !may_be_tag)
        splitter->state = THINKING_OVER;
    return text;
}

thinking_pieces thinking_split(thinking_splitter *splitter, algal_str text, bool whole)
{
    thinking_pieces pieces = {STR(""), STR("")};
    algal_str rest = str_drop(text, splitter->taken);
    if (splitter->state == THINKING_UNDECIDED)
        rest = decide(splitter, rest, whole);
    if (splitter->state == THINKING_INSIDE) {
        size_t end = str_find(rest, splitter->closing);
        pieces.thought = str_take(rest, end == STR_NOT_FOUND ? length_before_partial(rest, splitter->closing) : end);
        rest = str_drop(rest, pieces.thought.len);
        if (str_strip_prefix(&rest, splitter->closing))
            splitter->state = THINKING_LEAVING;
    }
    if (splitter->state == THINKING_LEAVING) {
        rest = skip_space(rest);
        if (rest.len)
            splitter->state = THINKING_OVER;
    }
    if (splitter->state == THINKING_OVER) {
        pieces.answer = rest;
        rest.len = 0;
    }
    splitter->taken = text.len - rest.len;
    return pieces;
}

/* An answer may well be about the tag: it then has the opening one too, or has it quoted, fenced or within a sentence.
 */
static bool is_mention(algal_str before, algal_str after)
{
    size_t fences = 0;
    for (algal_str rest = before, piece; str_split(&piece, &rest, STR("```"));)
        fences += rest.ptr != nullptr;
    bool quoted = before.len && after.len && strchr("`'\"", before.ptr[before.len - 1]) &&
                  before.ptr[before.len - 1] == after.ptr[0];
    bool in_sentence = str_ends_with(before, STR(" ")) && (!after.len || strchr(" .,;:)", after.ptr[0]));
    return fences % 2 || quoted || in_sentence || str_contains(before, tags[0].opening);
}

algal_str thinking_strip(algal_str text)
{
    algal_str answer = thinking_split(&(thinking_splitter){}, text, true).answer;
    size_t end = str_find(answer, tags[0].closing);
    if (answer.len < text.len || end == STR_NOT_FOUND)
        return answer;
    algal_str after = str_drop(answer, end + tags[0].closing.len);
    return is_mention(str_take(answer, end), after) ? answer : skip_space(after);
}
