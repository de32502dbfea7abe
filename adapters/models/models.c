#include "adapters/models/models.h"

const char *model_read_variable(algal_arena *arena, json_cursor at)
{
    algal_str text = entry_read_optional_name(at, MODEL_MAX_NAME_BYTES);
    if (!text.ptr)
        return nullptr;
    const char *name = str_cstr(arena, text);
    READ_CHECK(at, strspn(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_") == text.len,
               "expected the name of an environment variable, not the key itself");
    return name;
}
