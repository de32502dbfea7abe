#include "kernel/os/file.h"
#include "tests/unit/values.h"

static const char *refusal(algal_arena *arena, algal_str text)
{
    SCOPED_ERROR(err);
    const algal_json *value;
    ck_assert_msg(algal_json_parse(&value, arena, text, &err) == ALGAL_PARSE_FAILED, "accepted %.*s", STR_ARG(text));
    return algal_error_describe(arena, &err).ptr;
}

static algal_str repeated(algal_arena *arena, const char *piece, size_t count)
{
    buffer text = {.arena = arena};
    while (count--)
        buffer_add_cstr(&text, piece);
    return buffer_str(&text);
}

TEST(every_vector_has_its_canonical_text_and_digest_or_is_refused)
{
    SCOPED_ARENA(arena);
    SCOPED_ERROR(err);
    algal_str rest;
    ASSERT_OK(file_read(&rest, &arena, "tests/conformance/canonical.jsonl", JSON_MAX_BYTES, &err));
    rest = str_trim(rest);
    size_t count = 0;
    for (algal_str line; str_split(&line, &rest, STR("\n")); count++) {
        const algal_json *vector = parsed(&arena, line);
        const algal_json *value;
        bool accepted = algal_json_parse(&value, &arena, json_str(JSON_GET(vector, "text")), &err) == ALGAL_OK &&
                        json_check_bounds(value, &err) == ALGAL_OK;
        ck_assert_msg(accepted != json_is_true(JSON_GET(vector, "rejected")), "%.*s", STR_ARG(line));
        if (!accepted)
            continue;
        ck_assert_str_eq(algal_json_text(&arena, value).ptr, str_cstr(&arena, json_str(JSON_GET(vector, "canonical"))));
        ck_assert_str_eq(digest_str(&arena, algal_json_digest(value)).ptr,
                         str_cstr(&arena, json_str(JSON_GET(vector, "digest"))));
    }
    ck_assert_uint_gt(count, 50);
}

TEST(what_the_tokeniser_lets_through_is_refused)
{
    static const char *const texts[] = {"[1 2]",
                                        "[tru]",
                                        "[01]",
                                        "{\"a\"}",
                                        "{\"a\":}",
                                        "{1:2}",
                                        "[1,,2]",
                                        "[1:2]",
                                        "[-]",
                                        "[1.]",
                                        "[.5]",
                                        "[+1]",
                                        "[1e]",
                                        "\"\xFF\"",
                                        "\"\\uD800\"",
                                        "\"\\uDC00\\uD800\"",
                                        "\"\\u12\"",
                                        "\"\\x\"",
                                        "[1]]",
                                        "[1}",
                                        "1 1",
                                        "1e999",
                                        "",
                                        "\xEF\xBB\xBF{}"};
    SCOPED_ARENA(arena);
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        refusal(&arena, str_of(texts[i]));
    refusal(&arena, STR("[1]\0"));
    refusal(&arena, STR("\"a\0\""));
}

TEST(a_refusal_names_the_line_the_column_and_the_slip)
{
    SCOPED_ARENA(arena);
    ck_assert_str_eq(refusal(&arena, STR("{\n  \"é\": 1,\n}")),
                     "line 2, column 9: JSON allows no comma after the last item");
    ck_assert_str_eq(refusal(&arena, STR("[1, // one\n2]")),
                     "line 1, column 5: expected a JSON value; JSON has no comments");
    ck_assert_str_eq(refusal(&arena, STR("{'a':1}")),
                     "line 1, column 2: expected a key in double quotes; JSON strings take straight double quotes");
    ck_assert_str_eq(refusal(&arena, STR("[1")), "line 1, column 3: expected ',' or ']'; the text ends too soon");
}

TEST(nesting_stops_at_127_levels_however_deep_the_text_goes)
{
    SCOPED_ARENA(arena);
    ck_assert_uint_eq(parsed(&arena, STR_JOIN(&arena, repeated(&arena, "[", 127), repeated(&arena, "]", 127)))->height,
                      126);
    ck_assert_str_eq(refusal(&arena, STR_JOIN(&arena, repeated(&arena, "[", 500'000), repeated(&arena, "]", 500'000))),
                     "line 1, column 128: JSON is nested more than 127 levels deep");
}

TEST(too_many_values_are_refused)
{
    SCOPED_ARENA(arena);
    SCOPED_ERROR(err);
    const algal_json *value;
    ASSERT_OK(json_parse_in_place(&value, &arena, STR("[1,[2]]"), 4, &err));
    ck_assert_int_eq(json_parse_in_place(&value, &arena, STR("[1,[2]]"), 3, &err), ALGAL_BUDGET_EXHAUSTED);
}

/* Each of these is as long as its canonical form, or nearly, and must still not be taken for it. */
TEST(text_is_reused_only_where_it_is_canonical)
{
    static const char *const pairs[][2] = {
        {"1e2", "100"},
        {"\"\\u001F\"", "\"\\u001f\""},
        {"{\"b\":1,\"a\":2}", "{\"a\":2,\"b\":1}"},
        {"{\"a\":1,\"a\":2}", "{\"a\":2}"},
        {"\"\\/\"", "\"/\""},
        {"[ ]", "[]"},
        {"-0", "0"},
        {"{\"\\u0061\":1}", "{\"a\":1}"},
    };
    SCOPED_ARENA(arena);
    const char *padding = repeated(&arena, "true,", 100).ptr;
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        const algal_json *value = parsed(&arena, str_format(&arena, "[%s%s]", padding, pairs[i][0]));
        algal_str expected = str_format(&arena, "[%s%s]", padding, pairs[i][1]);
        ck_assert_str_eq(algal_json_text(&arena, value).ptr, expected.ptr);
        ck_assert(digest_equal(algal_json_digest(value), digest_of(expected)));
    }
}
