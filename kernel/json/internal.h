/* What the parser, the constructors and the writer share. Nothing outside kernel/json includes this. */
#pragma once

#include "kernel/json/json.h"

#include <stdatomic.h>

/* Values of this size and more get a memo; smaller ones are written and hashed faster than they are looked up. */
constexpr size_t JSON_MEMO_FROM = 128;

struct algal_json_memo {
    const char *text; /* the canonical text, when it was at hand as the value was made */
    /* A sealed value shares the start of its text with its body, which has been hashed already. */
    const hasher *start_hash;
    size_t start_len;
    _Atomic enum : uint8_t { MEMO_EMPTY, MEMO_FILLING, MEMO_FILLED } state;
    algal_digest digest;
};

constexpr size_t JSON_NUMBER_MAX = 32;

/* Writes a finite number as ECMAScript spells it, and gives the length. */
size_t json_number_spell(char out[static JSON_NUMBER_MAX], double number);
/* The nearest double to a valid JSON number. */
double json_number_parse(algal_str literal);

size_t json_quoted_size(algal_str text);

/* These take over their text or array, which must be valid and live as long as the value. */
const algal_json *json_adopt_string(algal_arena *arena, algal_str text, size_t quoted_size);
const algal_json *json_adopt_array(algal_arena *arena, const algal_json *const *items, size_t count);
const algal_json *json_adopt_object(algal_arena *arena, algal_member *members, size_t count);
