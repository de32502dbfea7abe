/* The steps that run something else: an imported program, a host's tool, or a mailbox. */
#include "kernel/lang/lower.h"

static const typed_name *find_parameter(typed_names parameters, algal_str name)
{
    EACH (parameter, parameters)
        if (str_equal(parameter->name, name))
            return parameter;
    return nullptr;
}

static void need_parameter(lowering *lower, const term *step, typed_names parameters, source_name name)
{
    if (find_parameter(parameters, name.text))
        return;
    str_list names = {};
    EACH (parameter, parameters)
        PUSH(lower->arena, &names, parameter->name);
    algal_str all = names.count ? str_join(lower->arena, names.items, names.count, STR(", ")) : STR("none");
    LOWER_FAIL(lower, name.span,
               source_suggest(lower->arena, name.text, names, STR_JOIN(lower->arena, STR("it takes "), all).ptr),
               "`%.*s` has no parameter %.*s", STR_ARG(step->name.text), STR_ARG(name.text));
}

/* The record after `using`, with the name after `over`, must give each parameter once. */
static void check_arguments(lowering *lower, const term *step, typed_names parameters)
{
    const term *record = step->second;
    if (record->form != TERM_RECORD)
        LOWER_FAIL(lower, record->span, "write them as `using { parameter: value }`",
                   "the arguments of `%.*s` must be written as a record", STR_ARG(step->name.text));
    if (step->over.text.ptr)
        need_parameter(lower, step, parameters, step->over);
    EACH (argument, record->entries) {
        need_parameter(lower, step, parameters, argument->name);
        if (step->over.text.ptr && str_equal(argument->name.text, step->over.text))
            LOWER_FAIL(lower, argument->name.span, "leave it out of this record", "`%.*s` already takes each item",
                       STR_ARG(step->over.text));
    }
    EACH (parameter, parameters)
        if (!str_equal(parameter->name, step->over.text) && !source_find_entry(record->entries, parameter->name))
            LOWER_FAIL(lower, record->span, str_format(lower->arena, "add `%.*s: ...`", STR_ARG(parameter->name)).ptr,
                       "`%.*s` needs the argument %.*s", STR_ARG(step->name.text), STR_ARG(parameter->name));
}

/* A mailbox goes from port to port: no expression may see or make one. */
static feed pass_mailbox(lowering *lower, const typed_name *parameter, const term *argument)
{
    lowered value = argument->form == TERM_NAME ? scope_value(lower, argument, true) : (lowered){};
    if (value.type.kind != parameter->type.kind)
        LOWER_FAIL(lower, argument->span, "`wait on` reads from an `inbox`, and `send to` writes to an `outbox`",
                   "this must be the name of %s", type_name(parameter->type));
    return (feed){parameter->port, .value = value};
}

static feed pass_argument(lowering *lower, site at, size_t number, const typed_name *parameter, const term *argument,
                          bool is_items)
{
    if (is_items && type_is_mailbox(parameter->type))
        LOWER_FAIL(lower, argument->span, "pass it after `using`", "a list cannot hold a mailbox");
    if (type_is_mailbox(parameter->type))
        return pass_mailbox(lower, parameter, argument);

    pure value = lower_pure(lower, argument);
    if (is_items) {
        type_need(lower, argument, value.type, TYPE_LIST, "`each`");
    } else if (type_is_textual(parameter->type)) {
        type_need(lower, argument, value.type, TYPE_TEXT,
                  str_format(lower->arena, "`%.*s`", STR_ARG(parameter->name)).ptr);
        if (parameter->type.labels && value.type.literal.ptr)
            type_need_label(lower, argument->span, parameter->type, value.type.literal);
        if (value.type.kind == TYPE_JSON)
            value.program = FORM(lower, "sconcat", JSON(lower->arena, ""), value.program);
    }
    value.type = is_items ? (source_type){.kind = TYPE_JSON} : parameter->type;
    site helper = site_of_helper(lower, at, str_format(lower->arena, "arg-%zu", number), parameter->name);
    return (feed){
        parameter->port,
        .value = emit_expression(lower, helper.id, origin_at(helper, ROLE_CALL_ARGUMENT, argument), value, nullptr)};
}

static feed_list pass_arguments(lowering *lower, const term *step, site at, typed_names parameters)
{
    feed_list feeds = {};
    check_arguments(lower, step, parameters);
    for (size_t i = 0; i < parameters.count && !lower->pass->failed; i++) {
        const typed_name *parameter = &parameters.items[i];
        const term_entry *given = source_find_entry(step->second->entries, parameter->name);
        PUSH(lower->arena, &feeds,
             pass_argument(lower, at, i + 1, parameter, given ? given->value : step->first, !given));
    }
    return feeds;
}

/* A cell whose ports are not ours to declare: a child's, or a tool's. */
typedef struct invocation {
    site at;
    source_origin origin;
    const source_unit *child;
    algal_str tool;
    feed_list arguments;
    typed_names outputs;
} invocation;

static void emit_unguarded(lowering *lower, invocation call)
{
    const algal_json *members = call.child
                                    ? embed_unit(lower, "organism", call.child, 1)
                                    : JSON_OBJECT(lower->arena, MEMBER("kind", "tool"), MEMBER("tool", call.tool));
    call.origin.child = call.child;
    emit_cell(lower, (endpoint){call.at.id, call.outputs.items[0].port}, call.origin, members, call.arguments);
}

/* A manifest that does only this, with the same ports and one more, `trigger`, that a branch can withhold. */
static const source_unit *wrap(lowering *lower, invocation call, algal_str trigger)
{
    graph *outer = lower->graph;
    graph wrapper = {};
    lower->graph = &wrapper;
    unit_plan plan = {STR("organism:source-call-trigger"), STR("Guarded parameterless call"),
                      .input = {ROLE_INPUT, call.origin.span, .title = STR("parameters")}};
    PUSH(lower->arena, &wrapper.inputs, {trigger, {.kind = TYPE_JSON}, .port = trigger});

    feed_list passed = {};
    EACH (mailbox, call.arguments) {
        PUSH(lower->arena, &wrapper.inputs, {mailbox->port, mailbox->value.type, .port = mailbox->port});
        PUSH(lower->arena, &passed, {mailbox->port, .value = {.from = {STR("input"), mailbox->port}}});
    }
    call.arguments = passed;
    call.at.id = STR("call");
    emit_unguarded(lower, call);
    EACH (output, call.outputs)
        PUSH(lower->arena, &plan.outputs, {output->port, .value = {.from = {call.at.id, output->port}}});

    source_unit *unit = emit_generated_unit(lower, plan);
    if (unit && call.child)
        unit->file = nullptr;
    lower->graph = outer;
    return unit;
}

/* In an arm, the cells of its arguments hold a call back. One that has no such cell needs a wrapper. */
static void emit_invocation(lowering *lower, invocation call)
{
    bool needs_wrapper = lower->graph->control;
    EACH (argument, call.arguments)
        needs_wrapper &= type_is_mailbox(argument->value.type);
    if (needs_wrapper) {
        algal_str trigger = call.arguments.count ? STR("source-trigger") : STR("trigger");
        call.child = wrap(lower, call, trigger);
        PUSH(lower->arena, &call.arguments, emit_trigger(lower, call.at, call.origin.term, trigger));
    }
    emit_unguarded(lower, call);
}

/* The value is the invocation's one output. */
static lowered invoke_for_port(lowering *lower, invocation call, typed_name output)
{
    call.outputs = (typed_names){&output, .count = 1};
    emit_invocation(lower, call);
    return (lowered){output.type, {call.at.id, output.port}};
}

/* A tool may leave an output out, so each arrives as a list of none or one. */
static pure gather_outputs(lowering *lower, algal_str tool_cell, typed_names outputs)
{
    algal_arena *arena = lower->arena;
    pure record = {.type = type_of_record(outputs)};
    json_members fields = {};
    EACH (output, outputs) {
        algal_str port = str_format(arena, "value-%zu", fields.count + 1);
        const algal_json *value = FORM(lower, "get", JSON(arena, port), JSON(arena, 0U));
        PUSH(arena, &fields,
             {output->name, type_is_textual(output->type) ? FORM(lower, "sconcat", JSON(arena, ""), value) : value});
        PUSH(arena, &record.reads,
             {port, {{.kind = TYPE_JSON}, {tool_cell, output->port}}, .many = true, .optional = true});
    }
    record.program = json_object_of(arena, fields);
    return record;
}

static lowered call_tool(lowering *lower, const term *step, site at, const tool_syntax *tool)
{
    algal_arena *arena = lower->arena;
    site calling = site_of_helper(lower, at, STR("tool"), (algal_str){});
    feed_list arguments = pass_arguments(lower, step, at, tool->inputs);
    emit_invocation(lower, (invocation){calling, origin_at(calling, ROLE_TOOL, step), .tool = tool->tool,
                                        .arguments = arguments, .outputs = tool->outputs});

    /* A cell with no input at all is skipped, so this one needs one that comes even if no output does. */
    pure results = gather_outputs(lower, calling.id, tool->outputs);
    if (!lower->graph->control) {
        bool has_value = arguments.count && !type_is_mailbox(arguments.items[0].value.type);
        PUSH(arena, &results.reads,
             has_value ? (feed){STR("source-trigger"), .value = arguments.items[0].value}
                       : emit_trigger(lower, at, step, STR("source-trigger")));
    }
    /* It therefore runs after a failure that is caught, too, and must then fail as well. */
    if (lower->caught == step) {
        PUSH(arena, &results.reads,
             {STR("failure"),
              {{.kind = TYPE_JSON}, {calling.id, tool->outputs.items[0].port}},
              .many = true,
              .optional = true,
              .on_fail = true});
        results.program = FORM(lower, "nth", FORM(lower, "list", results.program),
                               FORM(lower, "len", FORM(lower, "get", JSON(arena, "failure"))));
    }
    site gathering = site_of_helper(lower, at, (algal_str){}, STR("results"));
    return emit_expression(lower, at.id, origin_at(gathering, ROLE_TOOL_RESULTS, step), results, nullptr);
}

static const symbol *find_callee(lowering *lower, const term *step)
{
    source_name name = step->name;
    const symbol *found = scope_find(lower, name.text);
    if (found && (found->import || (found->tool && step->form == TERM_CALL)))
        return found;
    if (found && found->tool) {
        LOWER_FAIL(lower, name.span, "call the tool from a program of its own, and import that",
                   "`each` runs a program, and `%.*s` is a tool", STR_ARG(name.text));
    } else {
        algal_str hint = str_format(lower->arena, "put `import %.*s from \"./%.*s.algal\"` before the program",
                                    STR_ARG(name.text), STR_ARG(name.text));
        LOWER_FAIL(lower, name.span, scope_suggest(lower, name.text, true, hint.ptr), "no import or tool is named %.*s",
                   STR_ARG(name.text));
    }
    return nullptr;
}

lowered lower_call(lowering *lower, const term *step, site at)
{
    const symbol *callee = find_callee(lower, step);
    if (!callee)
        return (lowered){};
    if (callee->tool)
        return call_tool(lower, step, at, callee->tool);
    const program_syntax *child = callee->import->syntax;
    invocation call = {at, origin_at(at, ROLE_CALL, step), callee->import->unit,
                       .arguments = pass_arguments(lower, step, at, child->parameters)};
    return invoke_for_port(lower, call, (typed_name){.type = child->result, .port = STR("result")});
}

lowered lower_each(lowering *lower, const term *step, site at)
{
    const symbol *callee = find_callee(lower, step);
    if (!callee)
        return (lowered){};
    feed_list arguments = pass_arguments(lower, step, at, callee->import->syntax->parameters);
    source_origin origin = origin_at(at, ROLE_EACH, step);
    origin.child = callee->import->unit;
    endpoint results = {site_of_helper(lower, at, STR("each"), (algal_str){}).id, STR("result")};
    emit_cell(lower, results, origin,
              JSON_WITH(lower->arena, embed_unit(lower, "each", origin.child, step->limit),
                        MEMBER("maxItems", step->limit), MEMBER("over", source_kebab(lower->arena, step->over.text))),
              arguments);

    pure list = {FORM(lower, "get", JSON(lower->arena, "items")), .type = {.kind = TYPE_LIST}};
    PUSH(lower->arena, &list.reads, {STR("items"), .value = {{.kind = TYPE_JSON}, results}});
    return emit_expression(lower, at.id, origin_at(at, ROLE_EACH_RESULTS, step), list, nullptr);
}

#define MAILBOX_PORT(spelling, port_kind) {STR_INIT(spelling), {.kind = port_kind}, .port = STR_INIT(spelling)}

const tool_syntax source_receive_tool = {
    .tool = STR_INIT("mailbox.receive.v1"),
    .inputs = {(typed_name[]){MAILBOX_PORT("mailbox", TYPE_INBOX)}, .count = 1},
    .outputs = {(typed_name[]){MAILBOX_PORT("message", TYPE_JSON)}, .count = 1},
};

const tool_syntax source_send_tool = {
    .tool = STR_INIT("mailbox.send.v1"),
    .inputs = {(typed_name[]){MAILBOX_PORT("mailbox", TYPE_OUTBOX), MAILBOX_PORT("message", TYPE_JSON)}, .count = 2},
    .outputs = {(typed_name[]){MAILBOX_PORT("id", TYPE_TEXT)}, .count = 1},
};

lowered lower_mailbox(lowering *lower, const term *step, site at)
{
    bool sends = step->form == TERM_SEND;
    const tool_syntax *tool = sends ? &source_send_tool : &source_receive_tool;
    invocation call = {at, origin_at(at, sends ? ROLE_SEND : ROLE_WAIT, step), .tool = tool->tool};
    for (size_t i = 0; i < tool->inputs.count; i++)
        PUSH(lower->arena, &call.arguments,
             pass_argument(lower, at, i + 1, &tool->inputs.items[i], i == 0 ? step->first : step->second, false));
    return invoke_for_port(lower, call, tool->outputs.items[0]);
}
