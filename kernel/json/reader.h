/*
 * Reading a closed record into a typed struct. A cursor points at a value, or at where a missing one would be. The
 * first check that fails is kept, with its path; after it every read gives a harmless default, so that a record is
 * read straight through and the status is looked at once:
 *
 *     json_reader reader = {.err = err};
 *     json_cursor record = read_root(&reader, document);
 *     READ_KEYS(record, "name", "maxMessages");
 *     config->name = read_id(AT(record, "name"));
 *     config->max_messages = read_int_or(AT(record, "maxMessages"), 1, 1024, 64);
 *     return reader.status;
 *
 * A `spawn` cell copies these messages into a receipt, so their wording is part of the format; hints are not.
 */
#pragma once

#include "kernel/json/json.h"

typedef struct json_reader {
    algal_error *err;
    algal_status status;
    const algal_json *root;
} json_reader;

typedef struct json_cursor {
    json_reader *reader;
    const algal_json *value;  /* nullptr when missing */
    const algal_json *parent; /* nullptr at the root */
    algal_str key;            /* absent for an item of an array */
    size_t index;
} json_cursor;

#define AT(cursor, key) read_member((cursor), STR(key))

/* `child` is a cursor at each item or member in turn, until a check fails. */
#define READ_EACH(child, cursor)                                                                                       \
    for (json_cursor child##_parent = (cursor), child = read_nth(child##_parent, 0); child.value && read_ok(child);    \
         child = read_nth(child##_parent, child.index + 1))

/* An object with no key but these. */
#define READ_KEYS(cursor, ...) read_keys((cursor), (const char *const[]){__VA_ARGS__, nullptr})
/* The position of the string among these. */
#define READ_CHOICE(cursor, ...) read_choice((cursor), (const char *const[]){__VA_ARGS__, nullptr})
/* Fails with PARSE_FAILED unless the condition holds. Gives whether all is well so far. */
#define READ_CHECK(cursor, condition, ...)                                                                             \
    ((condition) ? read_ok(cursor) : read_fail((cursor), ALGAL_PARSE_FAILED, __VA_ARGS__))

/* Fails with PARSE_FAILED and a message made of algal_str pieces. */
#define READ_FAIL_JOIN(cursor, ...)                                                                                    \
    read_fail_joined((cursor), (algal_str[]){__VA_ARGS__}, COUNT_OF(((algal_str[]){__VA_ARGS__})))

/* The tests behind READ_KEYS and read_text, for a caller with a message of its own. */
#define JSON_HAS_ONLY(object, ...) json_has_only((object), (const char *const[]){__VA_ARGS__, nullptr})
bool json_has_only(const algal_json *object, const char *const *allowed);
bool json_is_text(const algal_json *value, size_t max_units);

json_cursor read_root(json_reader *reader, const algal_json *document);
json_cursor read_member(json_cursor object, algal_str key);
json_cursor read_nth(json_cursor container, size_t index);

static inline bool read_ok(json_cursor at)
{
    return at.reader->status == ALGAL_OK;
}

/* These record a failure at the cursor, unless there is one already, and give false. */
[[gnu::format(printf, 3, 4)]] bool read_fail(json_cursor at, algal_status code, const char *format, ...);
bool read_fail_joined(json_cursor at, const algal_str *parts, size_t count);
/* Takes over `cause`, the failure of something that was called with the value. */
bool read_fail_with(json_cursor at, algal_error *cause);

/* Fails with `message` followed by `word`, and a hint at the nearest of `known`, which ends with nullptr. */
bool read_fail_unknown(json_cursor at, algal_str message, algal_str word, const char *const *known);

/* Whether the cursor is at an item of an array that equals an earlier one. */
bool read_repeats_item(json_cursor at);

/* Each `bool` says whether all is well so far. */
bool read_object(json_cursor at);
/* `allowed` ends with nullptr. */
bool read_keys(json_cursor at, const char *const *allowed);
bool read_list(json_cursor at, size_t max_items);
/* An object of at most `max_members`, else BUDGET_EXHAUSTED with `message`. */
bool read_map(json_cursor at, size_t max_members, const char *message);
/* After a failure: if the whole document has another contract than `name`, says so in place of any other hint. */
void read_hint_contract(json_cursor record, const char *name);
/* The record's `contract` member is exactly `name`. */
bool read_contract(json_cursor record, const char *name);

/* Any value that is there; JSON null after a failure. */
const algal_json *read_value(json_cursor at);
/* A string of at most `max_units` UTF-16 units. The view is of the document. */
algal_str read_text(json_cursor at, size_t max_units);
algal_str read_id(json_cursor at);
/* The key of the member at the cursor, as an id. */
algal_str read_key_id(json_cursor at);
size_t read_choice(json_cursor at, const char *const *choices);
algal_digest read_digest(json_cursor at);
algal_digest read_key_digest(json_cursor at);
uint64_t read_int(json_cursor at, uint64_t min, uint64_t max);
double read_number(json_cursor at);
bool read_bool(json_cursor at);

/* Optional members. A missing one gives the absent view, or the fallback; an explicit null is checked like any value.
 */
algal_str read_optional_text(json_cursor at, size_t max_units);
algal_str read_optional_id(json_cursor at);
uint64_t read_int_or(json_cursor at, uint64_t min, uint64_t max, uint64_t fallback);
bool read_bool_or(json_cursor at, bool fallback);
