#include "acp/agent/tools/pattern.h"

#include "kernel/base/buffer.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <ctype.h>
#include <pcre2.h>

/* A match cannot be cancelled, so it is kept to some milliseconds. */
constexpr uint32_t MATCH_LIMIT = 2'000'000;

struct pattern {
    pcre2_code *code;
    pcre2_match_data *match;
    pcre2_match_context *limits;
};

static void pattern_free(void *resource)
{
    pattern *compiled = resource;
    pcre2_match_context_free(compiled->limits);
    pcre2_match_data_free(compiled->match);
    pcre2_code_free(compiled->code);
}

static algal_status fail_with(int code, const char *what, algal_error *err)
{
    PCRE2_UCHAR reason[256];
    pcre2_get_error_message(code, reason, sizeof reason);
    return FAIL(err, ALGAL_PARSE_FAILED, "%s: %s", what, (const char *)reason);
}

static algal_status compile(pattern **out, algal_arena *arena, algal_str regex, uint32_t options, algal_error *err)
{
    int problem;
    PCRE2_SIZE offset;
    pcre2_code *code = pcre2_compile((PCRE2_SPTR)str_chars(regex), regex.len,
                                     options | PCRE2_UTF | PCRE2_MATCH_INVALID_UTF, &problem, &offset, nullptr);
    if (!code)
        return fail_with(problem, "the pattern is not valid", err);
    /* Where the system forbids generated code this fails, and PCRE2 interprets the pattern. */
    pcre2_jit_compile(code, PCRE2_JIT_COMPLETE);
    *out = NEW(arena, pattern);
    **out = (pattern){code, pcre2_match_data_create(1, nullptr), pcre2_match_context_create(nullptr)};
    pcre2_set_match_limit((*out)->limits, MATCH_LIMIT);
    arena_defer(arena, pattern_free, *out);
    return ALGAL_OK;
}

algal_status pattern_of_regex(pattern **out, algal_arena *arena, algal_str regex, algal_error *err)
{
    return compile(out, arena, STR_JOIN(arena, STR("(*ANYCRLF)"), regex), PCRE2_MULTILINE, err);
}

static void add_literal(buffer *regex, char c)
{
    if (ispunct((unsigned char)c))
        buffer_add_char(regex, '\\');
    buffer_add_char(regex, c);
}

/* Copies a `[...]` class, if that is what `glob` starts with. */
static bool add_class(buffer *regex, algal_str *glob)
{
    size_t end = str_find(str_drop(*glob, 2), STR("]"));
    if (glob->ptr[0] != '[' || end == STR_NOT_FOUND)
        return false;
    algal_str inside = str_take(str_drop(*glob, 1), end + 2);
    *glob = str_drop(*glob, inside.len + 1);
    buffer_add_cstr(regex, str_strip_prefix(&inside, STR("!")) ? "[^" : "[");
    buffer_add(regex, inside);
    return true;
}

algal_status pattern_of_glob(pattern **out, algal_arena *arena, algal_str glob, bool braces, algal_error *err)
{
    buffer regex = {.arena = arena};
    buffer_add_cstr(&regex, str_contains(glob, STR("/")) ? "\\A" : "(?:\\A|/)");
    str_strip_prefix(&glob, STR("/"));
    size_t open = 0;
    while (glob.len > 0) {
        if (str_strip_prefix(&glob, STR("**/"))) {
            buffer_add_cstr(&regex, "(?:.*/)?");
        } else if (str_strip_prefix(&glob, STR("**"))) {
            buffer_add_cstr(&regex, ".*");
        } else if (str_strip_prefix(&glob, STR("*"))) {
            buffer_add_cstr(&regex, "[^/]*");
        } else if (str_strip_prefix(&glob, STR("?"))) {
            buffer_add_cstr(&regex, "[^/]");
        } else if (braces && str_strip_prefix(&glob, STR("{"))) {
            open++;
            buffer_add_cstr(&regex, "(?:");
        } else if (open > 0 && str_strip_prefix(&glob, STR(","))) {
            buffer_add_char(&regex, '|');
        } else if (open > 0 && str_strip_prefix(&glob, STR("}"))) {
            open--;
            buffer_add_char(&regex, ')');
        } else if (!add_class(&regex, &glob)) {
            if (glob.len > 1)
                str_strip_prefix(&glob, STR("\\"));
            add_literal(&regex, glob.ptr[0]);
            glob = str_drop(glob, 1);
        }
    }
    buffer_add_cstr(&regex, "\\z");
    return compile(out, arena, buffer_str(&regex), PCRE2_DOTALL, err);
}

static int match(pattern *wanted, algal_str text, size_t from)
{
    return pcre2_match(wanted->code, (PCRE2_SPTR)str_chars(text), text.len, from, 0, wanted->match, wanted->limits);
}

algal_status pattern_find(size_t *out, pattern *wanted, algal_str text, size_t from, algal_error *err)
{
    int result = match(wanted, text, from);
    if (result < 0 && result != PCRE2_ERROR_NOMATCH)
        return fail_with(result, "the pattern is too costly", err);
    *out = result < 0 ? STR_NOT_FOUND : pcre2_get_ovector_pointer(wanted->match)[0];
    return ALGAL_OK;
}

bool pattern_matches(pattern *wanted, algal_str text)
{
    return match(wanted, text, 0) >= 0;
}
