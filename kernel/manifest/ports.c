/* Port declarations, from JSON and back. */
#include "kernel/manifest/ports.h"

#include "kernel/manifest/manifest.h"

static const char *const type_names[] = {
    [ALGAL_PORT_JSON] = "json", [ALGAL_PORT_TEXT] = "text", [ALGAL_PORT_CHOICE] = "choice",
    [ALGAL_PORT_REF] = "ref",   [ALGAL_PORT_CAP] = "cap",   nullptr,
};

const char *port_type_name(algal_port_type type)
{
    return type_names[type];
}

const algal_port *ports_find(algal_ports ports, algal_str name)
{
    EACH (port, ports)
        if (str_equal(port->name, name))
            return port;
    return nullptr;
}

algal_str ports_names(algal_arena *arena, algal_ports ports)
{
    str_list names = {};
    EACH (port, ports)
        PUSH(arena, &names, port->name);
    return str_join(arena, names.items, names.count, STR(", "));
}

const algal_json *read_labels(json_cursor at)
{
    read_list(at, 32);
    READ_CHECK(at, json_count(at.value) > 0, "empty labels");
    READ_EACH (label, at) {
        read_text(label, 64);
        READ_CHECK(label, !read_repeats_item(label), "duplicate label");
    }
    return at.value;
}

static algal_port_type read_type(json_cursor at)
{
    algal_str name = read_text(at, 16);
    for (size_t type = 0; type_names[type]; type++)
        if (str_is(name, type_names[type]))
            return (algal_port_type)type;
    read_fail_unknown(at, STR("unknown port type"), STR(""), type_names);
    return ALGAL_PORT_JSON;
}

static bool read_flag(json_cursor at)
{
    READ_CHECK(at, !at.value || at.value->kind == ALGAL_JSON_BOOL, "port flag must be boolean");
    return json_is_true(at.value);
}

static algal_str read_capability(json_cursor at, algal_port_type type, port_role role)
{
    json_cursor class = AT(at, "capability");
    if (type != ALGAL_PORT_CAP) {
        READ_CHECK(class, !class.value, "capability requires cap type");
        return (algal_str){};
    }
    READ_CHECK(at, class.value, "cap ports require a capability class");
    algal_str name = read_id(class);
    READ_CHECK(at, role != PORTS_CONST, "const cells cannot mint capability handles");
    return name;
}

static algal_port read_port(json_cursor at, port_role role)
{
    algal_port port = {.name = read_key_id(at)};
    bool is_short = role != PORTS_CONST && json_is(at.value, ALGAL_JSON_STRING);
    if (!is_short)
        READ_KEYS(at, "type", "optional", "many", "labels", "schema", "capability",
                  role == PORTS_CONST ? "value" : nullptr);
    port.type = read_type(is_short ? at : AT(at, "type"));
    port.optional = read_flag(AT(at, "optional"));
    port.many = read_flag(AT(at, "many"));
    READ_CHECK(at, !port.many || role == PORTS_INPUT, "many is only valid on input ports");

    json_cursor labels = AT(at, "labels");
    if (labels.value && READ_CHECK(labels, port.type == ALGAL_PORT_CHOICE, "labels require choice"))
        port.labels = read_labels(labels);
    json_cursor schema = AT(at, "schema");
    if (schema.value && READ_CHECK(schema, port.type == ALGAL_PORT_JSON, "schema requires json"))
        port.schema = read_schema(schema);
    port.capability = read_capability(at, port.type, role);
    READ_CHECK(at, role != PORTS_CONST || JSON_GET(at.value, "value"), "const requires value");
    return port;
}

const algal_json *read_ports(algal_ports *out, algal_arena *arena, json_cursor at, port_role role)
{
    *out = (algal_ports){};
    if (!read_map(at, 32, "port count"))
        return json_empty_object();
    algal_port *ports = NEW_ARRAY(arena, algal_port, at.value->count);
    json_members normal = {};
    READ_EACH (declared, at) {
        ports[declared.index] = read_port(declared, role);
        bool is_short = json_is(declared.value, ALGAL_JSON_STRING);
        const algal_json *spelled_out = is_short ? JSON_OBJECT(arena, MEMBER("type", declared.value)) : declared.value;
        PUSH(arena, &normal, {declared.key, spelled_out});
    }
    *out = (algal_ports){ports, normal.count};
    return json_object_of(arena, normal);
}

algal_signature read_signature(algal_arena *arena, json_cursor at)
{
    algal_signature signature = {};
    READ_KEYS(at, "inputs", "outputs", "effect", "cost", "maxOutputBytes");
    read_ports(&signature.inputs, arena, AT(at, "inputs"), PORTS_INPUT);
    read_ports(&signature.outputs, arena, AT(at, "outputs"), PORTS_OUTPUT);
    signature.writes = READ_CHOICE(AT(at, "effect"), "read", "write") == 1;
    signature.cost = (uint32_t)read_int(AT(at, "cost"), 0, 100'000'000);
    signature.max_output_bytes = read_int(AT(at, "maxOutputBytes"), 1, VALUE_MAX_BYTES);
    return signature;
}

const algal_json *ports_to_json(algal_arena *arena, algal_ports ports)
{
    json_members declared = {};
    EACH (port, ports) {
        const algal_json *declaration =
            JSON_OBJECT(arena, MEMBER("type", port_type_name(port->type)), MEMBER_IF(port->optional, "optional", true),
                        MEMBER_IF(port->many, "many", true), MEMBER("labels", port->labels),
                        MEMBER("schema", port->schema), MEMBER("capability", port->capability));
        PUSH(arena, &declared, {port->name, declaration});
    }
    return json_object_of(arena, declared);
}

const algal_json *signature_to_json(algal_arena *arena, const algal_signature *signature)
{
    return JSON_OBJECT(arena, MEMBER("inputs", ports_to_json(arena, signature->inputs)),
                       MEMBER("outputs", ports_to_json(arena, signature->outputs)),
                       MEMBER("effect", signature->writes ? "write" : "read"), MEMBER("cost", signature->cost),
                       MEMBER("maxOutputBytes", signature->max_output_bytes));
}

static const algal_json *item_json_schema(algal_arena *arena, const algal_port *port)
{
    if (port->type == ALGAL_PORT_JSON)
        return port->schema ? schema_with_types(arena, port->schema) : json_empty_object();
    return JSON_OBJECT(arena, MEMBER("type", "string"), MEMBER("enum", port->labels),
                       MEMBER_IF(port->type == ALGAL_PORT_REF, "pattern", "^sha256:[a-f0-9]{64}$"),
                       MEMBER_IF(port->type == ALGAL_PORT_CAP, "pattern",
                                 STR_JOIN(arena, STR("^cap:"), port->capability, STR(":sha256:[a-f0-9]{64}$"))));
}

const algal_json *ports_json_schema(algal_arena *arena, algal_ports ports)
{
    json_members properties = {};
    json_items required = {};
    EACH (port, ports) {
        const algal_json *schema = item_json_schema(arena, port);
        if (port->many)
            schema = JSON_OBJECT(arena, MEMBER("type", "array"), MEMBER("items", schema));
        PUSH(arena, &properties, {port->name, schema});
        if (!port->optional)
            PUSH(arena, &required, JSON(arena, port->name));
    }
    return JSON_OBJECT(arena, MEMBER("type", "object"), MEMBER("properties", json_object_of(arena, properties)),
                       MEMBER("required", json_array_of(arena, required)), MEMBER("additionalProperties", false));
}
