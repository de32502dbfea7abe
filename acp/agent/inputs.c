#include "acp/agent/inputs.h"

#include "kernel/base/text.h"
#include "kernel/manifest/ports.h"
#include "kernel/store/store.h"

#include <ctype.h>

typedef struct input {
    algal_str name;
    algal_str cell;
    const algal_port *port;
    const algal_json *value; /* once it is given */
} input;

typedef LIST(input) input_list;

/* Those of the interface or, without one, every port of the input cells. */
static input_list inputs_of(algal_arena *arena, const algal_manifest *manifest)
{
    input_list inputs = {};
    EACH (source, manifest->cells) {
        if (source->kind != CELL_INPUT)
            continue;
        EACH (port, source->outputs) {
            if (!manifest->has_interface)
                PUSH(arena, &inputs, (input){port->name, source->id, port, nullptr});
            EACH (exposed, manifest->inputs) {
                if (str_equal(exposed->target.cell, source->id) && str_equal(exposed->target.port, port->name))
                    PUSH(arena, &inputs, (input){exposed->name, source->id, port, nullptr});
            }
        }
    }
    return inputs;
}

static input *find_input(input_list inputs, algal_str name)
{
    EACH (candidate, inputs) {
        if (str_equal(candidate->name, name))
            return candidate;
    }
    return nullptr;
}

/* The input that plain text is for, or nullptr when that is not clear. */
static input *sole_input(input_list inputs)
{
    input *required = nullptr;
    size_t count = 0;
    EACH (candidate, inputs) {
        if (!candidate->port->optional || inputs.count == 1) {
            required = candidate;
            count++;
        }
    }
    return count == 1 ? required : nullptr;
}

static algal_str hint_for(algal_arena *arena, input_list inputs)
{
    if (inputs.count <= 1)
        return inputs.count == 1 ? inputs.items[0].name : (algal_str){};
    str_list pairs = {};
    EACH (each, inputs)
        PUSH(arena, &pairs, str_format(arena, each->port->optional ? "[%.*s=…]" : "%.*s=…", STR_ARG(each->name)));
    return str_join(arena, pairs.items, pairs.count, STR(" "));
}

algal_str inputs_hint(algal_arena *arena, const algal_manifest *manifest)
{
    return hint_for(arena, inputs_of(arena, manifest));
}

/* ---- Values ---- */

/* Text is JSON to a port that takes JSON, unless it is not. */
static const algal_json *value_of_text(algal_arena *arena, const algal_port *port, algal_str text)
{
    const algal_json *parsed;
    SCOPED_ERROR(ignored);
    bool takes_json = port->type == ALGAL_PORT_JSON || port->many;
    if (takes_json && algal_json_parse(&parsed, arena, text, &ignored) == ALGAL_OK)
        return parsed;
    return JSON(arena, port->type == ALGAL_PORT_CHOICE ? str_trim(text) : text);
}

static algal_status give(input *target, agent_turn *turn, const algal_json *value, algal_error *err)
{
    if (value->size > VALUE_MAX_BYTES)
        return FAIL(err, ALGAL_BUDGET_EXHAUSTED, "The input `%.*s` is %zu bytes, and the limit is %zu",
                    STR_ARG(target->name), value->size, VALUE_MAX_BYTES);
    algal_digest named;
    if (target->port->type == ALGAL_PORT_REF && !target->port->many && !algal_digest_parse(&named, json_str(value))) {
        SCOPED_ARENA(scratch);
        algal_store *store = store_open_view(&scratch, (store_view){turn->session->store, .incidental = true});
        TRY(store_put(store, STORE_VALUES, value, err));
        value = JSON(turn->arena, algal_json_digest(value));
    }
    algal_status status = port_check(target->port, value, err);
    if (status != ALGAL_OK) {
        error_at(err, "The input `%.*s`", STR_ARG(target->name));
        if (target->port->labels)
            error_hint(err, "it is one of %s", algal_json_text(turn->arena, target->port->labels).ptr);
        return status;
    }
    target->value = value;
    return ALGAL_OK;
}

static algal_status give_named(input_list inputs, agent_turn *turn, algal_str name, const algal_json *value,
                               bool as_typed, algal_error *err)
{
    input *target = find_input(inputs, name);
    if (!target)
        return FAIL(err, ALGAL_PARSE_FAILED, "There is no input named `%.*s`", STR_ARG(text_head(name, 80)));
    if (target->value)
        return FAIL(err, ALGAL_PARSE_FAILED, "The input `%.*s` is given twice", STR_ARG(name));
    return give(target, turn, as_typed ? value_of_text(turn->arena, target->port, value->string) : value, err);
}

/* ---- What was typed ---- */

typedef struct scanner {
    agent_turn *turn;
    const prompt *given;
    size_t at;
    size_t next_mention;
} scanner;

static algal_str remaining(const scanner *scan)
{
    return str_drop(scan->given->text, scan->at);
}

static bool at_mention(const scanner *scan)
{
    return scan->next_mention < scan->given->mentions.count &&
           scan->given->mentions.items[scan->next_mention].offset == scan->at;
}

/* Takes one byte, or a whole mention, which stands for its file's text. */
static algal_status take(buffer *out, scanner *scan, algal_error *err)
{
    if (!at_mention(scan)) {
        buffer_add_char(out, scan->given->text.ptr[scan->at++]);
        return ALGAL_OK;
    }
    const mention *file = &scan->given->mentions.items[scan->next_mention++];
    algal_str content;
    TRY(mention_read(&content, scan->turn, file, true, err));
    buffer_add(out, content);
    scan->at += file->label.len;
    return ALGAL_OK;
}

/* Takes the opening quote of a value, and gives the one that closes it. Phones and word processors curl theirs. */
static algal_str open_quote(scanner *scan)
{
    static const char *const pairs[][2] = {{"\"", "\""}, {"'", "'"}, {"“", "”"}, {"‘", "’"}};
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        if (str_starts_with(remaining(scan), str_of(pairs[i][0]))) {
            scan->at += strlen(pairs[i][0]);
            return str_of(pairs[i][1]);
        }
    }
    return (algal_str){};
}

static algal_status take_quoted(buffer *out, scanner *scan, algal_str quote, algal_error *err)
{
    for (algal_str rest; !str_starts_with(rest = remaining(scan), quote);) {
        if (rest.len == 0)
            return FAIL(err, ALGAL_PARSE_FAILED, "A quote is not closed");
        if (rest.ptr[0] == '\\' && (str_starts_with(str_drop(rest, 1), quote) || str_starts_with(rest, STR("\\\\"))))
            scan->at++;
        TRY(take(out, scan, err));
    }
    scan->at += quote.len;
    return ALGAL_OK;
}

/* An unquoted value ends at a space, except within a JSON array or object. */
static algal_status take_word(buffer *out, scanner *scan, algal_error *err)
{
    bool is_json = str_starts_with(remaining(scan), STR("{")) || str_starts_with(remaining(scan), STR("["));
    bool in_string = false;
    long depth = 0;
    for (algal_str rest; (rest = remaining(scan)).len > 0;) {
        char next = rest.ptr[0];
        if (isspace((unsigned char)next) && depth <= 0)
            break;
        if (in_string && next == '\\' && rest.len > 1)
            TRY(take(out, scan, err));
        else if (is_json && next == '"')
            in_string = !in_string;
        else if (is_json && !in_string)
            depth += (next == '{' || next == '[') - (next == '}' || next == ']');
        TRY(take(out, scan, err));
    }
    return ALGAL_OK;
}

/* The NAME in `NAME=` at the start of `text`, or the absent view. */
static algal_str pair_name(algal_str text)
{
    size_t len = 0;
    while (len < text.len && (isalnum((unsigned char)text.ptr[len]) || text.ptr[len] == '-' || text.ptr[len] == '_'))
        len++;
    return len > 0 && len < text.len && text.ptr[len] == '=' ? str_take(text, len) : (algal_str){};
}

static algal_status read_pairs(input_list inputs, scanner *scan, algal_error *err)
{
    algal_arena *arena = scan->turn->arena;
    for (algal_str rest; (rest = remaining(scan)).len > 0;) {
        if (isspace((unsigned char)rest.ptr[0])) {
            scan->at++;
            continue;
        }
        algal_str name = pair_name(rest);
        if (!name.ptr)
            return FAIL(err, ALGAL_PARSE_FAILED, "Expected NAME=VALUE at `%.*s`", STR_ARG(text_head(rest, 40)));
        scan->at += name.len + 1;
        buffer value = {.arena = arena};
        algal_str quote = open_quote(scan);
        TRY(quote.ptr ? take_quoted(&value, scan, quote, err) : take_word(&value, scan, err));
        TRY(give_named(inputs, scan->turn, name, JSON(arena, buffer_str(&value)), true, err));
    }
    return ALGAL_OK;
}

static bool names_only_inputs(const algal_json *object, input_list inputs)
{
    EACH_MEMBER (member, object) {
        if (!find_input(inputs, member->key))
            return false;
    }
    return json_count(object) > 0;
}

static algal_status read_typed(input_list inputs, agent_turn *turn, const prompt *given, algal_error *err)
{
    scanner scan = {.turn = turn, .given = given};
    input *sole = sole_input(inputs);
    const algal_json *object = nullptr;
    if (str_starts_with(given->text, STR("{"))) {
        algal_status status = algal_json_parse(&object, turn->arena, given->text, err);
        if (status != ALGAL_OK && !sole)
            return status;
        algal_error_free(err);
    }
    if (object && (!sole || names_only_inputs(object, inputs))) {
        EACH_MEMBER (member, object)
            TRY(give_named(inputs, turn, member->key, member->value, false, err));
        return ALGAL_OK;
    }
    if (!sole || find_input(inputs, pair_name(given->text)))
        return read_pairs(inputs, &scan, err);

    buffer text = {.arena = turn->arena};
    while (remaining(&scan).len > 0)
        TRY(take(&text, &scan, err));
    return give(sole, turn, value_of_text(turn->arena, sole->port, buffer_str(&text)), err);
}

/* ---- What is missing ---- */

static const algal_json *form_for(algal_arena *arena, input_list inputs)
{
    json_members fields = {};
    json_items required = {};
    EACH (wanted, inputs) {
        const algal_port *port = wanted->port;
        if (wanted->value)
            continue;
        PUSH(arena, &fields,
             (algal_member){wanted->name, JSON_OBJECT(arena, MEMBER("type", "string"), MEMBER("title", wanted->name),
                                                      MEMBER_IF(!port->many, "enum", port->labels),
                                                      MEMBER_IF(port->type == ALGAL_PORT_JSON || port->many,
                                                                "description", "JSON"))});
        if (!port->optional)
            PUSH(arena, &required, JSON(arena, wanted->name));
    }
    return JSON_OBJECT(arena, MEMBER("type", "object"), MEMBER("properties", json_object_of(arena, fields)),
                       MEMBER("required", json_array_of(arena, required)));
}

/* A form that is declined, or that the editor fails to show, leaves the inputs missing. */
static algal_status ask_for_missing(input_list inputs, agent_turn *turn, algal_error *err)
{
    algal_arena *arena = turn->arena;
    const algal_json *params =
        JSON_OBJECT(arena, MEMBER("mode", "form"), MEMBER("requestedSchema", form_for(arena, inputs)),
                    MEMBER("message", str_format(arena, "Inputs for /%.*s", STR_ARG(turn->command))));
    rpc_response response;
    algal_status status =
        session_call(&response, arena, turn->session, "elicitation/create", params, turn->cancel, err);
    if (status != ALGAL_OK && !response.fault)
        return status;
    algal_error_free(err);
    if (!json_is_str(JSON_GET(response.result, "action"), STR("accept")))
        return ALGAL_OK;

    EACH (wanted, inputs) {
        const algal_json *answer = algal_json_get(JSON_GET(response.result, "content"), wanted->name);
        if (answer && !wanted->value && !(wanted->port->optional && json_is_str(answer, STR(""))))
            TRY(give(wanted, turn, value_of_text(arena, wanted->port, json_show(arena, answer)), err));
    }
    return ALGAL_OK;
}

static const input *first_missing(input_list inputs)
{
    EACH (wanted, inputs) {
        if (!wanted->value && !wanted->port->optional)
            return wanted;
    }
    return nullptr;
}

static algal_status gather(input_list inputs, agent_turn *turn, const prompt *given, algal_error *err)
{
    if (inputs.count == 0 && given->text.len > 0 && !str_is(given->text, "{}"))
        return FAIL(err, ALGAL_PARSE_FAILED, "`/%.*s` takes no input", STR_ARG(turn->command));
    if (given->text.len > 0)
        TRY(read_typed(inputs, turn, given, err));
    if (first_missing(inputs) && session_can(turn->session, "elicitation.form"))
        TRY(ask_for_missing(inputs, turn, err));
    const input *missing = first_missing(inputs);
    return missing ? FAIL(err, ALGAL_INPUT_MISSING, "The input `%.*s` is missing", STR_ARG(missing->name)) : ALGAL_OK;
}

algal_status inputs_read(const algal_json **out, agent_turn *turn, const algal_manifest *manifest, const prompt *given,
                         algal_error *err)
{
    algal_arena *arena = turn->arena;
    input_list inputs = inputs_of(arena, manifest);
    algal_status status = gather(inputs, turn, given, err);
    algal_str hint = hint_for(arena, inputs);
    if (status != ALGAL_OK && !err->hint.ptr && hint.ptr)
        error_hint(err, "type `/%.*s %.*s`", STR_ARG(turn->command),
                   STR_ARG(inputs.count == 1 ? text_uppercase(arena, hint) : hint));
    TRY(status);

    *out = json_empty_object();
    EACH (each, inputs) {
        const algal_json *ports = algal_json_get(*out, each->cell);
        if (each->value)
            *out = JSON_WITH(arena, *out,
                             MEMBER_AT(each->cell, JSON_WITH(arena, ports, MEMBER_AT(each->port->name, each->value))));
    }
    return ALGAL_OK;
}
