#include "kernel/base/error.h"

#include "kernel/base/buffer.h"

#include <errno.h>

#define CODE_NAME(name) [ALGAL_##name] = #name,
static const char *const status_names[] = {[ALGAL_OK] = "OK",
                                           ALGAL_RECORDABLE_CODES(CODE_NAME) ALGAL_HOST_CODES(CODE_NAME)};

const char *algal_status_name(algal_status code)
{
    return status_names[code];
}

bool status_is_recordable(algal_status code)
{
    return code != ALGAL_OK && code < ALGAL_VERIFY_FAILED;
}

algal_status status_named(algal_str name)
{
    for (size_t i = 0; i < COUNT_OF(status_names); i++)
        if (str_is(name, status_names[i]))
            return (algal_status)i;
    return ALGAL_OK;
}

[[gnu::format(printf, 2, 0)]] static algal_str format_in(algal_error *err, const char *format, va_list arguments)
{
    buffer text = {.arena = &err->storage};
    buffer_vprintf(&text, format, arguments);
    return buffer_str(&text);
}

/* A new message may quote the old one, so it is built in an error of its own and then moved. */
void algal_error_set(algal_error *err, algal_status code, const char *format, ...)
{
    algal_error fresh = {.code = code};
    va_list arguments;
    va_start(arguments, format);
    fresh.message = format_in(&fresh, format, arguments);
    va_end(arguments);
    error_move(err, &fresh);
}

void error_set_joined(algal_error *err, algal_status code, const algal_str *parts, size_t count)
{
    algal_error fresh = {.code = code};
    fresh.message = str_join(&fresh.storage, parts, count, STR(""));
    error_move(err, &fresh);
}

void error_set_errno(algal_error *err, const char *format, ...)
{
    const char *cause = strerrordesc_np(errno);
    SCOPED_ERROR(scratch);
    va_list arguments;
    va_start(arguments, format);
    algal_str what = format_in(&scratch, format, arguments);
    va_end(arguments);
    algal_error_set(err, ALGAL_IO_FAILED, "%s: %s", what.ptr, cause ? cause : "unknown error");
}

void error_at(algal_error *err, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    algal_str place = format_in(err, format, arguments);
    va_end(arguments);
    if (place.len)
        err->place = err->place.len ? STR_JOIN(&err->storage, place, STR(": "), err->place) : place;
}

void error_hint(algal_error *err, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    err->hint = format_in(err, format, arguments);
    va_end(arguments);
}

algal_status error_move(algal_error *err, algal_error *from)
{
    algal_error_free(err);
    *err = *from;
    *from = (algal_error){};
    return err->code;
}

algal_str algal_error_describe(algal_arena *arena, const algal_error *err)
{
    return STR_JOIN(arena, err->place, err->place.len ? STR(": ") : STR(""), err->message,
                    err->hint.len ? STR("; ") : STR(""), err->hint);
}

void algal_error_free(algal_error *err)
{
    algal_arena_free(&err->storage);
    *err = (algal_error){};
}
