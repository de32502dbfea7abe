/* A whole program: its names, its statements in order, and the check of its bounds against its budget. */
#include "kernel/lang/lower.h"

#include <inttypes.h>

void lower_bindings(lowering *lower, const term *block)
{
    EACH (binding, block->entries) {
        algal_str name = binding->name.text;
        site at = {str_format(lower->arena, "b%zu-%.*s", ++lower->bindings, STR_ARG(source_kebab(lower->arena, name))),
                   name};
        scope_declare(lower, (symbol){name, .value = lower_step(lower, binding->value, at)}, binding->value->span);
    }
}

static lowered lower_block(lowering *lower, const term *block, site at)
{
    const symbol *outer = lower->scope;
    lower_bindings(lower, block);
    lowered value = lower_step(lower, block->first, at);
    lower->scope = outer;
    return value;
}

lowered lower_step(lowering *lower, const term *step, site at)
{
    static lower_form *const forms[] = {
        [TERM_IF] = lower_branch,     [TERM_MATCH] = lower_branch,      [TERM_DECIDE] = lower_decide,
        [TERM_ASK] = lower_ask,       [TERM_GENERATE] = lower_generate, [TERM_CALL] = lower_call,
        [TERM_EACH] = lower_each,     [TERM_WAIT] = lower_mailbox,      [TERM_SEND] = lower_mailbox,
        [TERM_REPEAT] = lower_repeat, [TERM_CATCH] = lower_catch,       [TERM_BLOCK] = lower_block,
    };
    if (step->effectful)
        return forms[step->form](lower, step, at);
    return emit_expression(lower, at.id, origin_at(at, ROLE_EXPRESSION, step), lower_pure(lower, step), nullptr);
}

static void declare_names(lowering *lower, const program_syntax *syntax)
{
    EACH (import, syntax->imports)
        scope_declare(lower, (symbol){import->alias.text, .import = import->file}, import->span);
    EACH (tool, syntax->tools)
        scope_declare(lower, (symbol){tool->alias.text, .tool = tool}, tool->alias.span);
    EACH (parameter, syntax->parameters)
        scope_declare(lower, (symbol){parameter->name, .value = {parameter->type, {STR("input"), parameter->port}}},
                      parameter->span);
}

static void check_result(lowering *lower, const program_syntax *syntax, source_type result)
{
    if (type_is_textual(result) == type_is_textual(syntax->result))
        return;
    const char *hint = result.kind == TYPE_DECISION ? "return its `.value`, or declare `-> json`"
                       : type_is_textual(result)    ? "declare `-> text`, or put it in a record"
                                                    : "declare `-> json`";
    LOWER_FAIL(lower, syntax->body->first->span, hint, "the program is declared to give %s, but this is %s",
               type_name(syntax->result), type_name(result));
}

static void check_bound(lowering *lower, const char *what, uint64_t needed, const char *key, uint64_t allowed,
                        uint64_t ceiling)
{
    if (needed <= allowed)
        return;
    algal_str hint =
        needed <= ceiling
            ? str_format(lower->arena, "write `%s: %" PRIu64 "` in its budget", key, needed)
            : str_format(lower->arena, "%s can be at most %" PRIu64 ", so the program must do less", key, ceiling);
    LOWER_FAIL(lower, lower->pass->file->syntax->span, hint.ptr,
               "the program may need %" PRIu64 " %s, but %s is %" PRIu64, needed, what, key, allowed);
}

const source_unit *source_lower(source_pass *pass)
{
    const program_syntax *syntax = pass->file->syntax;
    graph whole = {.inputs = syntax->parameters};
    lowering lower = {pass, pass->arena, .graph = &whole};
    declare_names(&lower, syntax);
    lowered result = lower_step(&lower, syntax->body, (site){STR("result"), STR("return")});
    check_result(&lower, syntax, result.type);
    check_bound(&lower, whole.attempts == 1 ? "agent call" : "agent calls", whole.attempts, "max_agent_calls",
                syntax->budgets.max_agent_calls, 64);
    check_bound(&lower, whole.depth == 1 ? "level of children" : "levels of children", whole.depth, "max_depth",
                syntax->budgets.max_depth, 8);

    unit_plan plan = {STR_JOIN(pass->arena, STR("organism:"), source_kebab(pass->arena, syntax->name.text)),
                      syntax->name.text, syntax->budgets,
                      .input = {ROLE_INPUT, {.start = syntax->span.start}, .title = STR("parameters")}};
    EACH (parameter, syntax->parameters)
        plan.input.span.end = parameter->span.end;
    PUSH(pass->arena, &plan.outputs, {STR("result"), .value = result});
    return emit_unit(&lower, plan);
}
