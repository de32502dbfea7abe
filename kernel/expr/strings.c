/* Strings. Work on one costs a fuel a byte. */
#include "kernel/base/text.h"
#include "kernel/expr/machine.h"

static algal_str operand(const expr_call *call, size_t index)
{
    return call->values[index]->string;
}

const algal_json *expr_slen(expr_machine *machine, const expr_call *call)
{
    return expr_new_number(machine, (double)text_utf16_length(operand(call, 0)));
}

static const algal_json *join_strings(expr_machine *machine, json_item_span parts, algal_str separator)
{
    size_t len = parts.count ? (parts.count - 1) * separator.len : 0;
    EACH (part, parts)
        len += (*part)->string.len;
    if (!WITHIN(machine, STRING_BYTES, len) || !expr_charge(machine, len))
        return nullptr;

    char *joined = arena_alloc(expr_room(machine, len), len);
    char *end = joined;
    for (size_t i = 0; i < parts.count; i++) {
        if (i > 0)
            end = mempcpy(end, separator.ptr, separator.len);
        end = mempcpy(end, parts.items[i]->string.ptr, parts.items[i]->string.len);
    }
    return expr_new_string(machine, (algal_str){joined, len});
}

const algal_json *expr_sconcat(expr_machine *machine, const expr_call *call)
{
    return join_strings(machine, (json_item_span){call->values, call->count}, STR(""));
}

const algal_json *expr_join(expr_machine *machine, const expr_call *call)
{
    json_item_span parts = json_item_view(call->values[0]);
    for (size_t i = 0; i < parts.count; i++)
        if (!expr_check_type(machine, call, i, parts.items[i], EXPR_STRING))
            return nullptr;
    return join_strings(machine, parts, operand(call, 1));
}

/* The variant is the first letter of the case to change from. */
const algal_json *expr_recase(expr_machine *machine, const expr_call *call)
{
    algal_str text = operand(call, 0);
    if (!expr_charge(machine, text.len))
        return nullptr;
    char *changed = arena_copy(expr_room(machine, text.len), text.ptr, text.len);
    for (size_t i = 0; i < text.len; i++)
        if (changed[i] >= call->op->variant && changed[i] <= call->op->variant + ('z' - 'a'))
            changed[i] ^= 'a' ^ 'A';
    return expr_new_string(machine, (algal_str){changed, text.len});
}

const algal_json *expr_trim(expr_machine *machine, const expr_call *call)
{
    algal_str text = operand(call, 0);
    return expr_charge(machine, text.len) ? expr_new_string(machine, str_trim(text)) : nullptr;
}

const algal_json *expr_split(expr_machine *machine, const expr_call *call)
{
    algal_str text = operand(call, 0);
    algal_str separator = operand(call, 1);
    if (separator.len == 0)
        return expr_fail(machine, "EXPR_ARG", call->op->name, STR("separator must be non-empty"));
    if (!expr_charge(machine, text.len))
        return nullptr;

    algal_str part;
    size_t count = 0;
    for (algal_str rest = text; str_split(&part, &rest, separator);)
        count++;
    if (!WITHIN(machine, LIST_LEN, count) || !expr_charge(machine, count))
        return nullptr;

    const algal_json **parts = expr_new_items(machine, count);
    for (size_t i = 0; str_split(&part, &text, separator); i++)
        parts[i] = expr_new_string(machine, part);
    return expr_new_list(machine, parts, count);
}

const algal_json *expr_search(expr_machine *machine, const expr_call *call)
{
    static bool (*const matches[])(algal_str, algal_str) = {
        [EXPR_ANYWHERE] = str_contains,
        [EXPR_AT_START] = str_starts_with,
        [EXPR_AT_END] = str_ends_with,
    };
    if (!expr_charge(machine, operand(call, 0).len))
        return nullptr;
    return algal_json_bool(matches[call->op->variant](operand(call, 0), operand(call, 1)));
}

const algal_json *expr_to_text(expr_machine *machine, const expr_call *call)
{
    const algal_json *value = call->values[0];
    if (!expr_charge(machine, value->size) || !WITHIN(machine, STRING_BYTES, value->size))
        return nullptr;
    return expr_new_string(machine, algal_json_text(expr_room(machine, value->size), value));
}
