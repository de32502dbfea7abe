/* The one way to fail: FAIL fills the caller's error and gives its code, and TRY passes a failure up. */
#pragma once

#include "kernel/base/str.h"

/* Declares an error, for a failure that is handled here, and releases it at the end of the enclosing block. */
#define SCOPED_ERROR(name) [[gnu::cleanup(algal_error_free)]] algal_error name = {}

#define FAIL(err, code, ...) (algal_error_set((err), (code), __VA_ARGS__), (algal_status)(code))

/* FAIL with a message made of algal_str pieces, which keeps every byte of a user's text. */
#define FAIL_JOIN(err, code, ...)                                                                                      \
    (error_set_joined((err), (code), (algal_str[]){__VA_ARGS__}, COUNT_OF(((algal_str[]){__VA_ARGS__}))),              \
     (algal_status)(code))

/* FAIL with IO_FAILED, adding what errno says: FAIL_ERRNO(err, "cannot open %s", path). */
#define FAIL_ERRNO(err, ...) (error_set_errno((err), __VA_ARGS__), (algal_status)ALGAL_IO_FAILED)

/* FAIL, and say what to do: FAIL_HINT(err, code, "run `algal setup`", "no model is configured"). */
#define FAIL_HINT(err, code, hint, ...)                                                                                \
    (algal_error_set((err), (code), __VA_ARGS__), error_hint((err), "%s", (hint)), (algal_status)(code))

#define TRY(call)                                                                                                      \
    do {                                                                                                               \
        algal_status try_status = (call);                                                                              \
        if (try_status != ALGAL_OK)                                                                                    \
            return try_status;                                                                                         \
    } while (false)

/* TRY, naming the place of a failure: TRY_AT(parse(&value, text, err), err, "%s", path). */
#define TRY_AT(call, err, ...)                                                                                         \
    do {                                                                                                               \
        algal_status try_status = (call);                                                                              \
        if (try_status != ALGAL_OK) {                                                                                  \
            error_at((err), __VA_ARGS__);                                                                              \
            return try_status;                                                                                         \
        }                                                                                                              \
    } while (false)

void error_set_joined(algal_error *err, algal_status code, const algal_str *parts, size_t count);
[[gnu::format(printf, 2, 3)]] void error_set_errno(algal_error *err, const char *format, ...);

/* Puts a wider place, such as a file, before the one that the error has. */
[[gnu::format(printf, 2, 3)]] void error_at(algal_error *err, const char *format, ...);
/* Sets the hint. It reaches people and never a receipt. */
[[gnu::format(printf, 2, 3)]] void error_hint(algal_error *err, const char *format, ...);
/* Hands `from` over to `err`, and gives its code. */
algal_status error_move(algal_error *err, algal_error *from);

bool status_is_recordable(algal_status code);
/* ALGAL_OK when no code has that name. */
algal_status status_named(algal_str name);
