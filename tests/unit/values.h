/* Short ways to make and compare values in tests. */
#pragma once

#include "kernel/json/json.h"
#include "tests/unit/test.h"

/* The call succeeds; `err` is the error in scope. */
#define ASSERT_OK(call) ck_assert_msg((call) == ALGAL_OK, "%s: %.*s", #call, STR_ARG(err.message))

static inline const algal_json *parsed(algal_arena *arena, algal_str text)
{
    SCOPED_ERROR(err);
    const algal_json *value = JSON_NULL;
    ASSERT_OK(algal_json_parse(&value, arena, text, &err));
    return value;
}
