/* Reading a cell, and the kinds of cell that ask for no answer. */
#include "kernel/expr/expr.h"
#include "kernel/manifest/cell_reader.h"

#define CELL_KIND(constant, name) [CELL_##constant] = #name,
static const char *const kind_names[] = {CELL_KINDS(CELL_KIND) nullptr};

const char *cell_kind_name(cell_kind kind)
{
    return kind_names[kind];
}

void read_cell_inputs(cell_reader *reader)
{
    json_cursor inputs = AT(reader->at, "inputs");
    const algal_json *normal = json_empty_object();
    if (inputs.value)
        normal = read_ports(&reader->cell->inputs, reader->arena, inputs, PORTS_INPUT);
    if (json_count(normal) || reader->cell->kind == CELL_RECALL)
        reader->normal = JSON_WITH(reader->arena, reader->normal, MEMBER("inputs", normal));
    else
        reader->normal = json_without(reader->arena, reader->normal, STR("inputs"));
}

void read_cell_output(cell_reader *reader)
{
    json_cursor at = AT(reader->at, "output");
    output_contract *output = &reader->cell->output;
    *output = (output_contract){.json = at.value, .port.name = STR("out")};
    algal_str kind = read_text(AT(at, "kind"), 16);
    if (str_is(kind, "text")) {
        READ_KEYS(at, "kind");
        output->port.type = ALGAL_PORT_TEXT;
    } else if (str_is(kind, "json")) {
        READ_KEYS(at, "kind", "schema");
        output->port.schema = read_schema(AT(at, "schema"));
    } else if (str_is(kind, "choice")) {
        READ_KEYS(at, "kind", "labels", "onMiss");
        output->port.type = ALGAL_PORT_CHOICE;
        output->port.labels = read_labels(AT(at, "labels"));
        json_cursor on_miss = AT(at, "onMiss");
        algal_str label = json_str(on_miss.value);
        READ_CHECK(on_miss, !on_miss.value || (label.ptr && json_has_string(output->port.labels, label)),
                   "onMiss must be a label");
        output->on_miss = on_miss.value;
    } else {
        read_fail_unknown(AT(at, "kind"), STR("unknown output kind"), STR(""),
                          (const char *const[]){"text", "json", "choice", nullptr});
    }
}

void read_cell_budget(cell_reader *reader, const char *const *allowed)
{
    json_cursor at = AT(reader->at, "budget");
    if (!at.value || !read_keys(at, allowed))
        return;
    cell_budget *budget = &reader->cell->budget;
    budget->max_context_bytes = read_int_or(AT(at, "maxContextBytes"), 1, VALUE_MAX_BYTES, 0);
    budget->max_effect_ms = (int64_t)read_int_or(AT(at, "maxEffectMs"), 1, 600'000, 0);
    budget->max_output_bytes = read_int_or(AT(at, "maxOutputBytes"), 1, VALUE_MAX_BYTES, 0);
    budget->max_turns = read_int_or(AT(at, "maxTurns"), 1, 16, 0);
}

bool is_expression_envelope(json_cursor at)
{
    return json_is_str(JSON_GET(at.value, "contract"), STR("algal.expr.v1"));
}

const algal_json *read_program(algal_arena *arena, json_cursor at, algal_ports ports, const char *what)
{
    if (!read_ok(at))
        return nullptr;
    algal_str *names = NEW_ARRAY(arena, algal_str, ports.count);
    for (size_t i = 0; i < ports.count; i++)
        names[i] = ports.items[i].name;
    const algal_json *fault = expr_check(arena, at.value, names, ports.count);
    if (fault)
        read_fail(at, ALGAL_PARSE_FAILED, "%s program: %.*s", what, STR_ARG(expr_admission_text(arena, fault)));
    return at.value;
}

static void read_source_cell(cell_reader *reader)
{
    bool is_const = reader->cell->kind == CELL_CONST;
    READ_KEYS(reader->at, "id", "kind", "outputs");
    const algal_json *outputs = read_ports(&reader->cell->outputs, reader->arena, AT(reader->at, "outputs"),
                                           is_const ? PORTS_CONST : PORTS_OUTPUT);
    reader->normal = JSON_WITH(reader->arena, reader->normal, MEMBER("outputs", outputs));

    json_members values = {};
    EACH_MEMBER (port, outputs)
        PUSH(reader->arena, &values, {port->key, JSON_GET(port->value, "value")});
    reader->cell->value = json_object_of(reader->arena, values);
}

static void read_fn_cell(cell_reader *reader)
{
    READ_KEYS(reader->at, "id", "kind", "fn");
    reader->cell->name = read_text(AT(reader->at, "fn"), 64);
}

static void read_tool_cell(cell_reader *reader)
{
    READ_KEYS(reader->at, "id", "kind", "tool", "budget");
    reader->cell->name = read_text(AT(reader->at, "tool"), 64);
    READ_CELL_BUDGET(reader, "maxEffectMs");
}

static void read_bare_cell(cell_reader *reader)
{
    READ_KEYS(reader->at, "id", "kind");
}

static void read_expr_cell(cell_reader *reader)
{
    READ_KEYS(reader->at, "id", "kind", "inputs", "expr", "output");
    read_cell_inputs(reader);
    json_cursor expr = AT(reader->at, "expr");
    READ_KEYS(expr, "contract", "program");
    READ_CHECK(expr, is_expression_envelope(expr), "expr.contract must be algal.expr.v1");
    READ_CHECK(expr, JSON_GET(expr.value, "program"), "expr.program is required");
    read_cell_output(reader);
    READ_CHECK(AT(reader->at, "output"), !reader->cell->output.on_miss,
               "expr output onMiss is meaningless — programs return exact values");
    reader->cell->expression = read_program(reader->arena, AT(expr, "program"), reader->cell->inputs, "expr");
    /* A schema with no type means an object, except this one: it is how compiled source says "any value". */
    if (json_count(reader->cell->output.port.schema) == 0)
        reader->cell->output.port.schema = nullptr;
}

static void read_slot_cell(cell_reader *reader)
{
    cell *slot = reader->cell;
    READ_KEYS(reader->at, "id", "kind", "name", "mode", "default");
    slot->name = read_id(AT(reader->at, "name"));
    json_cursor mode = AT(reader->at, "mode");
    slot->writes_slot = json_is_str(mode.value, STR("write"));
    if (!slot->writes_slot && !json_is_str(mode.value, STR("read")))
        read_fail_unknown(mode, STR("invalid slot mode"), STR(""), (const char *const[]){"read", "write", nullptr});
    slot->value = JSON_GET(reader->at.value, "default");
    READ_CHECK(reader->at, !slot->writes_slot || !slot->value, "write slot cannot have default");
}

static child_cell *read_child(cell_reader *reader)
{
    child_cell *child = reader->cell->child = NEW(reader->arena, child_cell);
    child->manifest = read_digest(AT(reader->at, "manifest"));
    child->via = read_optional_id(AT(reader->at, "via"));
    return child;
}

static void read_organism_cell(cell_reader *reader)
{
    READ_KEYS(reader->at, "id", "kind", "manifest", "via");
    read_child(reader);
}

static void read_repeat_cell(cell_reader *reader)
{
    READ_KEYS(reader->at, "id", "kind", "manifest", "via", "maxRounds", "carry", "until");
    child_cell *child = read_child(reader);
    child->limit = read_int(AT(reader->at, "maxRounds"), 1, 16);

    json_cursor carry = AT(reader->at, "carry");
    if (carry.value)
        read_map(carry, 32, "carry count");
    READ_EACH (entry, carry) {
        read_key_id(entry);
        read_id(entry);
    }
    child->carry = carry.value;

    json_cursor until = AT(reader->at, "until");
    if (until.value) {
        READ_KEYS(until, "output", "equals", "field");
        child->until_output = read_id(AT(until, "output"));
        child->until_equals = read_text(AT(until, "equals"), 64);
        child->until_field = read_optional_id(AT(until, "field"));
    }
}

static void read_each_cell(cell_reader *reader)
{
    READ_KEYS(reader->at, "id", "kind", "manifest", "via", "maxItems", "over");
    child_cell *child = read_child(reader);
    child->limit = read_int(AT(reader->at, "maxItems"), 1, 64);
    child->over = read_id(AT(reader->at, "over"));
}

static void (*const readers[])(cell_reader *) = {
    [CELL_INPUT] = read_source_cell,      [CELL_CONST] = read_source_cell,     [CELL_FN] = read_fn_cell,
    [CELL_TOOL] = read_tool_cell,         [CELL_EXPR] = read_expr_cell,        [CELL_STORE] = read_bare_cell,
    [CELL_LOAD] = read_bare_cell,         [CELL_SLOT] = read_slot_cell,        [CELL_SPAWN] = read_bare_cell,
    [CELL_ORGANISM] = read_organism_cell, [CELL_REPEAT] = read_repeat_cell,    [CELL_EACH] = read_each_cell,
    [CELL_AGENT] = read_agent_cell,       [CELL_CLASSIFIER] = read_agent_cell, [CELL_GATE] = read_agent_cell,
    [CELL_DECIDE] = read_decide_cell,     [CELL_RECALL] = read_recall_cell,
};

const algal_json *read_cell(cell *out, algal_arena *arena, json_cursor at)
{
    *out = (cell){.id = read_id(AT(at, "id"))};
    algal_str kind = read_text(AT(at, "kind"), 16);
    for (size_t i = 0; i < COUNT_OF(readers) && read_ok(at); i++) {
        if (str_is(kind, kind_names[i])) {
            out->kind = (cell_kind)i;
            cell_reader reader = {arena, at, out, at.value};
            readers[i](&reader);
            return reader.normal;
        }
    }
    read_fail_unknown(AT(at, "kind"), STR("unknown cell kind "), kind, kind_names);
    return JSON_NULL;
}
