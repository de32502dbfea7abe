/* Reading single tokens, and saying what was wanted instead. */
#include "kernel/lang/parser.h"

#include "kernel/base/excerpt.h"

#include <inttypes.h>

/* What a token most likely meant, to someone who knows another language. */
static const char *hint_for_habit(const parser *p)
{
    static const struct {
        const char *token;
        const char *hint;
    } habits[] = {
        {"and", "the logical operators are &&, || and !"},
        {"or", "the logical operators are &&, || and !"},
        {"elif", "write `else if`"},
        {"for", "`each` visits the items of a list, and `repeat` loops"},
        {"while", "`each` visits the items of a list, and `repeat` loops"},
    };
    for (size_t i = 0; i < COUNT_OF(habits); i++)
        if (sees(p, habits[i].token))
            return habits[i].hint;
    const token *found = peek(p);
    bool within_name = sees(p, "-") && found[1].kind == TOKEN_NAME && found[1].span.start == found->span.end;
    return within_name ? "a name cannot hold `-`; write `_`" : nullptr;
}

void parse_fail_expected(parser *p, const char *wanted, const char *hint)
{
    const token *found = peek(p);
    if (p->pass->failed)
        return;
    if (found->kind != TOKEN_END) {
        const char *habit = hint_for_habit(p);
        source_fail(p->pass, found->span, habit ? habit : hint, "expected %s, found `%.*s`", wanted,
                    STR_ARG(text_clip(p->pass->arena, token_text(p, found), 40)));
        return;
    }
    algal_str text = p->pass->file->text;
    if (str_contains(text, STR("\r")) && !str_contains(text, STR("\n")))
        hint = "the lines end in CR alone, so a // comment runs to the end of the file; save it with LF or CRLF";
    source_fail(p->pass, found->span, hint, "expected %s, found the end of the file", wanted);
}

void parse_expect(parser *p, const char *text, const char *hint)
{
    if (accept_token(p, text) || p->pass->failed)
        return;
    algal_str wanted = str_of(text);
    if (peek(p)->kind == TOKEN_NAME && wanted.len > 2)
        hint = source_suggest(p->pass->arena, token_text(p, peek(p)), (str_list){&wanted, .count = 1}, hint);
    parse_fail_expected(p, str_format(p->pass->arena, "`%s`", text).ptr, hint);
}

source_name parse_name(parser *p, const char *wanted)
{
    const token *found = peek(p);
    if (found->kind == TOKEN_NAME) {
        p->next++;
        return (source_name){token_text(p, found), found->span};
    }
    parse_fail_expected(p, wanted, found->kind == TOKEN_RESERVED ? "that word is reserved; choose another" : nullptr);
    return (source_name){STR(""), found->span};
}

const algal_json *parse_string(parser *p, const char *wanted)
{
    if (peek(p)->kind == TOKEN_STRING)
        return p->next++->value;
    parse_fail_expected(p, wanted, "it must be one string, written out in double quotes");
    return JSON_NULL;
}

uint64_t parse_integer(parser *p, const char *what, uint64_t min, uint64_t max)
{
    uint64_t value;
    if (json_to_count(&value, peek(p)->value) && value >= min && value <= max) {
        p->next++;
        return value;
    }
    source_fail(p->pass, peek(p)->span, nullptr, "%s must be a whole number from %" PRIu64 " to %" PRIu64, what, min,
                max);
    return min;
}

bool parse_another(parser *p, const char *closer, bool first)
{
    if (!first && !accept_token(p, ",") && !sees(p, closer))
        parse_fail_expected(p, str_format(p->pass->arena, "`,` or `%s`", closer).ptr, nullptr);
    return !accept_token(p, closer) && !p->pass->failed;
}

void parse_limit(parser *p, size_t count, size_t max, source_span span, const char *things)
{
    if (count > max)
        source_fail(p->pass, span, nullptr, "there may be at most %zu %s", max, things);
}

const term_entry *source_find_entry(term_entries entries, algal_str name)
{
    EACH (entry, entries)
        if (str_equal(entry->name.text, name))
            return entry;
    return nullptr;
}

const algal_json *source_entry_names(algal_arena *arena, term_entries entries)
{
    json_items names = {};
    EACH (entry, entries)
        PUSH(arena, &names, JSON(arena, entry->name.text));
    return json_array_of(arena, names);
}

algal_str source_kebab(algal_arena *arena, algal_str name)
{
    char *kebab = arena_copy(arena, name.ptr, name.len);
    for (size_t i = 0; i < name.len; i++) {
        if (kebab[i] == '_')
            kebab[i] = '-';
        else if (kebab[i] >= 'A' && kebab[i] <= 'Z')
            kebab[i] += 'a' - 'A';
    }
    return (algal_str){kebab, name.len};
}
