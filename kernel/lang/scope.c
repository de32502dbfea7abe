/* Imports, tools, parameters and bindings share one namespace, in which nothing shadows anything. */
#include "kernel/lang/lower.h"

const symbol *scope_find(const lowering *lower, algal_str name)
{
    const symbol *found = lower->scope;
    while (found && !str_equal(found->name, name))
        found = found->outer;
    return found;
}

void scope_declare(lowering *lower, symbol declared, source_span span)
{
    if (scope_find(lower, declared.name))
        LOWER_FAIL(lower, span, "a name keeps its first meaning; choose another", "`%.*s` is already defined",
                   STR_ARG(declared.name));
    declared.owner = lower->graph;
    declared.outer = lower->scope;
    lower->scope = arena_copy(lower->arena, &declared, sizeof declared);
}

const char *scope_suggest(lowering *lower, algal_str name, bool callable, const char *otherwise)
{
    str_list names = {};
    for (const symbol *each = lower->scope; each; each = each->outer)
        if (callable == (each->import || each->tool))
            PUSH(lower->arena, &names, each->name);
    return source_suggest(lower->arena, name, names, otherwise);
}

lowered scope_reach(lowering *lower, const symbol *named)
{
    graph *round = lower->graph;
    if (named->owner == round)
        return named->value;

    size_t index = 0;
    while (index < round->captures.count && round->captures.items[index] != named)
        index++;
    algal_str port = str_format(lower->arena, "value-%zu", index + 1);
    if (index == round->captures.count) {
        PUSH(lower->arena, &round->captures, named);
        PUSH(lower->arena, &round->inputs, {named->name, named->value.type, .port = port});
    }
    return (lowered){named->value.type, {STR("input"), port}};
}

lowered scope_value(lowering *lower, const term *name, bool mailbox)
{
    const char *mailbox_hint = "a mailbox is a parameter of type `inbox`, for `wait on`, or `outbox`, for `send to`";
    algal_str text = name->name.text;
    const symbol *found = scope_find(lower, text);
    if (!found)
        LOWER_FAIL(lower, name->span,
                   scope_suggest(lower, text, false, "a name is a parameter, or is bound by an earlier `let`"),
                   "unknown name %.*s", STR_ARG(text));
    else if (found->import || found->tool)
        LOWER_FAIL(lower, name->span,
                   str_format(lower->arena, "run it with `call %.*s using { ... }`", STR_ARG(text)).ptr,
                   "`%.*s` is %s, not a value", STR_ARG(text), found->tool ? "a tool" : "an imported program");
    else if (type_is_mailbox(found->value.type) != mailbox)
        LOWER_FAIL(lower, name->span, mailbox_hint, "`%.*s` is %s, not %s", STR_ARG(text), type_name(found->value.type),
                   mailbox ? "a mailbox" : "a value");
    else
        return scope_reach(lower, found);
    return (lowered){.from = {STR(""), STR("")}};
}
