/* Getting a cell's typed output from something that only writes text: what to ask for, and how to read the reply. */
#pragma once

#include "kernel/json/json.h"

typedef enum answer_kind : uint8_t { ANSWER_TEXT, ANSWER_CHOICE, ANSWER_JSON } answer_kind;

answer_kind answer_kind_of(const algal_request *request);

/* The JSON Schema of the output itself. */
const algal_json *answer_schema(algal_arena *arena, const algal_request *request);
/* The schema of `{"value":OUTPUT}`, for services that can only be held to an object. */
const algal_json *answer_wrapped_schema(algal_arena *arena, const algal_request *request);

/*
 * The output in `text`, bare or as `{"value":OUTPUT}`, without the reasoning or Markdown fence around it. The kernel
 * still binds it to the cell's contract; a `decide` cell's answers are checked here, as the kernel checks only their
 * shape.
 */
[[nodiscard]] algal_status answer_from_text(const algal_json **out, algal_arena *arena, const algal_request *request,
                                            algal_str text, algal_error *err);

/* Whether OpenAI's strict mode takes the schema: every node typed, and every object closed with nothing optional. */
bool schema_is_strict(const algal_json *schema);
/* The same schema with `items` on every array, which OpenAI wants even outside strict mode. */
const algal_json *schema_with_items(algal_arena *arena, const algal_json *schema);
