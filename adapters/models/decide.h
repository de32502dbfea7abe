/* The answers to a `decide` cell's questions, whether they come from Jev or from a model that estimates its own odds.
 */
#pragma once

#include "kernel/json/json.h"

/* Tells a general model what the members of decide_schema mean. */
extern const char decide_instructions[];

/* A strict schema of `{"answers":{...}}`. */
const algal_json *decide_schema(algal_arena *arena, const algal_json *questions);
/* The output to record: an answer to each question, within its range or labels, and nothing else. */
[[nodiscard]] algal_status decide_read(const algal_json **out, algal_arena *arena, const algal_json *questions,
                                       const algal_json *reply, algal_error *err);

/* The schema of an object that has exactly these properties. */
const algal_json *schema_closed_object(algal_arena *arena, const algal_json *properties);
