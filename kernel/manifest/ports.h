/* Ports: reading their declarations, and checking a value against one. Tool signatures are made of the same. */
#pragma once

#include "kernel/json/reader.h"

/* A signature in static data. List the ports by name: `.inputs = PORTS(PORT("id", TEXT), PORT("n", JSON, .optional =
 * true))`. */
#define PORT(port_name, port_type, ...) {.name = STR_INIT(port_name), .type = ALGAL_PORT_##port_type, __VA_ARGS__}
#define PORTS(...) {(const algal_port[]){__VA_ARGS__}, sizeof((const algal_port[]){__VA_ARGS__}) / sizeof(algal_port)}

typedef enum port_role : uint8_t { PORTS_INPUT, PORTS_OUTPUT, PORTS_CONST } port_role;

/* Reads a map of declarations, and gives it back with each `"text"` spelled out as `{"type":"text"}`. */
const algal_json *read_ports(algal_ports *out, algal_arena *arena, json_cursor at, port_role role);
const algal_json *read_labels(json_cursor at);
const algal_json *read_schema(json_cursor at);
/* A tool's `{inputs,outputs,effect,cost,maxOutputBytes}`. */
algal_signature read_signature(algal_arena *arena, json_cursor at);

const char *port_type_name(algal_port_type type);
/* nullptr when there is none of that name. */
const algal_port *ports_find(algal_ports ports, algal_str name);
/* Their names, joined by commas. */
algal_str ports_names(algal_arena *arena, algal_ports ports);
const algal_json *ports_to_json(algal_arena *arena, algal_ports ports);
const algal_json *signature_to_json(algal_arena *arena, const algal_signature *signature);
/* The JSON Schema of an object that holds these ports, as a model's tool definition needs it. */
const algal_json *ports_json_schema(algal_arena *arena, algal_ports ports);
/* The schema with `"type":"object"` written out wherever it is implied, so that other validators agree with ours. */
const algal_json *schema_with_types(algal_arena *arena, const algal_json *schema);

/* Whether an edge may lead from one to the other. */
bool ports_compatible(const algal_port *producer, const algal_port *consumer);
[[nodiscard]] algal_status port_check(const algal_port *port, const algal_json *value, algal_error *err);
/* Checks each port that the object `values` has a value for. */
[[nodiscard]] algal_status ports_check(algal_ports ports, const algal_json *values, algal_error *err);
/* Checks `type`, `required` and `properties`, and fails with `code`. */
[[nodiscard]] algal_status schema_check(const algal_json *schema, const algal_json *value, algal_status code,
                                        algal_error *err);
/* Checks that `handle` is `cap:CLASS:sha256:HEX` of the wanted class, and gives its digest. */
[[nodiscard]] algal_status capability_parse(algal_digest *out, const algal_json *handle, algal_str wanted,
                                            algal_error *err);
