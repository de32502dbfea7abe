#include "acp/mcp/secrets.h"

#include "kernel/base/text.h"

/* A shorter value, such as `1`, is a switch and no secret. */
constexpr size_t SHORTEST_SETTING = 4;
/* A shorter one would be found in ordinary words. */
constexpr size_t SHORTEST_CREDENTIAL = 8;

static bool is_credential(const mcp_setting *setting)
{
    static const char *const signs[] = {"auth", "cookie", "credential", "key", "pass", "_pat", "secret", "token"};
    bool is_url_with_login = strstr(setting->value, "://") && strchr(setting->value, '@');
    bool is_named_so = false;
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        is_named_so |= strcasestr(setting->name, signs[i]) != nullptr;
    return strlen(setting->value) >= SHORTEST_CREDENTIAL && setting->value[0] != '/' &&
           (is_named_so || is_url_with_login);
}

static algal_str hide(algal_arena *arena, const mcp_setting *setting, algal_str text)
{
    algal_str secret = str_of(setting->value);
    if (!str_strip_prefix(&secret, STR("Bearer ")))
        str_strip_prefix(&secret, STR("Basic "));
    bool is_there = secret.len >= SHORTEST_SETTING && str_contains(text, secret);
    return is_there ? str_replace(arena, text, secret, STR("[hidden]")) : text;
}

algal_str mcp_hide_settings(algal_arena *arena, const mcp_config *config, algal_str text)
{
    EACH (setting, config->settings)
        text = hide(arena, setting, text);
    return text;
}

static const algal_json *hide_within(algal_arena *arena, const mcp_setting *setting, const algal_json *value)
{
    if (value->kind == ALGAL_JSON_STRING)
        return JSON(arena, hide(arena, setting, value->string));
    if (json_count(value) == 0)
        return value;
    json_items items = {};
    json_members members = {};
    EACH_ITEM (item, value)
        PUSH(arena, &items, hide_within(arena, setting, *item));
    EACH_MEMBER (member, value)
        PUSH(arena, &members, (algal_member){member->key, hide_within(arena, setting, member->value)});
    return value->kind == ALGAL_JSON_ARRAY ? json_array_of(arena, items) : json_object_of(arena, members);
}

const algal_json *mcp_hide_credentials(algal_arena *arena, const mcp_config *config, const algal_json *value)
{
    EACH (setting, config->settings) {
        if (is_credential(setting))
            value = hide_within(arena, setting, value);
    }
    return value;
}
