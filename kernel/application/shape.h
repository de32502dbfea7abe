/*
 * The shape of every application record is written once, in schemas/application-records.schema.json. This module holds
 * a value against that file, and knows just the part of JSON Schema that the file uses.
 */
#pragma once

#include "kernel/json/reader.h"

/* The file's `$defs`. */
[[nodiscard]] algal_status shapes_load(const algal_json **out, algal_arena *arena, algal_error *err);
[[nodiscard]] algal_status shape_check(const algal_json *shapes, const char *kind, const algal_json *value,
                                       algal_error *err);
/* The `contract` that records of this kind carry, or nullptr. */
const algal_json *shape_contract(const algal_json *shapes, const char *kind);
/* What sorted lists are sorted by: a string itself, or the name of an entry. */
algal_str shape_sort_key(const algal_json *item);
