/* What a port accepts: which edges may lead to it, and which values. */
#include "kernel/manifest/manifest.h"
#include "kernel/manifest/ports.h"

constexpr size_t MANY_MAX_ITEMS = 4096;

static bool includes_labels(const algal_json *labels, const algal_json *wanted)
{
    EACH_ITEM (label, wanted)
        if (!json_has_string(labels, json_str(*label)))
            return false;
    return true;
}

bool ports_compatible(const algal_port *producer, const algal_port *consumer)
{
    if (producer->many && !consumer->many && consumer->type != ALGAL_PORT_JSON)
        return false;
    if (producer->type == ALGAL_PORT_CAP || consumer->type == ALGAL_PORT_CAP)
        return producer->type == consumer->type && str_equal(producer->capability, consumer->capability);
    if (producer->type == ALGAL_PORT_REF || consumer->type == ALGAL_PORT_REF)
        return producer->type == consumer->type;
    if (consumer->type == ALGAL_PORT_JSON)
        return true;
    if (producer->type == consumer->type)
        return !consumer->labels || includes_labels(consumer->labels, producer->labels);
    return producer->type == ALGAL_PORT_CHOICE && consumer->type == ALGAL_PORT_TEXT;
}

algal_status capability_parse(algal_digest *out, const algal_json *handle, algal_str wanted, algal_error *err)
{
    json_reader reader = {.err = err};
    json_cursor at = read_root(&reader, handle);
    algal_str rest = read_text(at, 160);
    algal_str parts[4] = {};
    size_t count = 0;
    while (count < COUNT_OF(parts) && str_split(&parts[count], &rest, STR(":")))
        count++;
    if (count < COUNT_OF(parts) || rest.ptr || !str_is(parts[0], "cap") || !str_is(parts[2], "sha256"))
        read_fail(at, ALGAL_TYPE_MISMATCH, "invalid capability handle");
    TRY(reader.status);

    at.key = parts[1];
    algal_str class = read_key_id(at);
    READ_CHECK(at, digest_parse_hex(out, parts[3]), "expected sha256:<64 lowercase hex> digest");
    if (!str_equal(class, wanted))
        read_fail(at, ALGAL_TYPE_MISMATCH, "capability carries %.*s, expected %.*s", STR_ARG(class), STR_ARG(wanted));
    return reader.status;
}

static algal_status check_text(const algal_port *port, const algal_json *value, algal_error *err)
{
    if (value->kind == ALGAL_JSON_STRING && (!port->labels || json_has_string(port->labels, value->string)))
        return ALGAL_OK;
    SCOPED_ARENA(scratch);
    algal_error_set(err, ALGAL_TYPE_MISMATCH, "value does not match port");
    if (port->labels)
        error_hint(err, "it takes one of %s", algal_json_text(&scratch, port->labels).ptr);
    else
        error_hint(err, "it takes text");
    return ALGAL_TYPE_MISMATCH;
}

static algal_status check_item(const algal_port *port, const algal_json *value, algal_error *err)
{
    if (port->type == ALGAL_PORT_JSON)
        return port->schema ? schema_check(port->schema, value, ALGAL_TYPE_MISMATCH, err) : ALGAL_OK;
    if (port->type == ALGAL_PORT_CAP)
        return capability_parse(&(algal_digest){}, value, port->capability, err);
    if (port->type != ALGAL_PORT_REF)
        return check_text(port, value, err);
    json_reader reader = {.err = err};
    read_digest(read_root(&reader, value));
    return reader.status;
}

static algal_status check_value(const algal_port *port, const algal_json *value, algal_error *err)
{
    TRY(json_check_bounds(value, err));
    if (value->size > VALUE_MAX_BYTES)
        return FAIL_HINT(err, ALGAL_BUDGET_EXHAUSTED, "a port holds at most 256 KiB", "port value bytes");
    if (!port->many)
        return check_item(port, value, err);

    json_reader reader = {.err = err};
    read_list(read_root(&reader, value), MANY_MAX_ITEMS);
    TRY(reader.status);
    EACH_ITEM (item, value)
        TRY(check_item(port, *item, err));
    return ALGAL_OK;
}

algal_status port_check(const algal_port *port, const algal_json *value, algal_error *err)
{
    TRY_AT(check_value(port, value, err), err, "port %.*s", STR_ARG(port->name));
    return ALGAL_OK;
}

algal_status ports_check(algal_ports ports, const algal_json *values, algal_error *err)
{
    EACH (port, ports) {
        const algal_json *value = algal_json_get(values, port->name);
        if (value)
            TRY(port_check(port, value, err));
    }
    return ALGAL_OK;
}
