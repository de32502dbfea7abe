#include "kernel/expr/expr.h"
#include "kernel/os/file.h"
#include "tests/unit/test.h"

#include <malloc.h>
#include <sys/resource.h>

static const algal_json *parse(algal_arena *arena, algal_str text)
{
    SCOPED_ERROR(err);
    const algal_json *value;
    ck_assert_int_eq(algal_json_parse(&value, arena, text, &err), ALGAL_OK);
    return value;
}

static const algal_json *numbers_below(algal_arena *arena, unsigned count)
{
    json_items items = {};
    for (unsigned i = 0; i < count; i++)
        PUSH(arena, &items, JSON(arena, i));
    return json_array_of(arena, items);
}

static expr_result evaluate_over_1024(algal_arena *arena, const char *program)
{
    const algal_json *environment = JSON_OBJECT(arena, MEMBER("xs", numbers_below(arena, 1024)));
    return expr_evaluate(arena, parse(arena, str_of(program)), environment, EXPR_CELL_FUEL);
}

TEST(every_vector_gives_its_value_or_error_for_its_fuel)
{
    SCOPED_ARENA(arena);
    SCOPED_ERROR(err);
    algal_str rest;
    ck_assert_int_eq(file_read(&rest, &arena, "tests/conformance/expr.jsonl", JSON_MAX_BYTES, &err), ALGAL_OK);
    rest = str_trim(rest);
    size_t count = 0;
    for (algal_str line; str_split(&line, &rest, STR("\n")); count++) {
        const algal_json *vector = parse(&arena, line);
        expr_result result =
            expr_evaluate(&arena, JSON_GET(vector, "program"), JSON_GET(vector, "env"), EXPR_CELL_FUEL);
        const algal_json *got =
            JSON_OBJECT(&arena, MEMBER("name", JSON_GET(vector, "name")), MEMBER("fuel", result.fuel),
                        MEMBER("value", result.value), MEMBER("error", result.error));
        const algal_json *expected = json_without(&arena, json_without(&arena, vector, STR("program")), STR("env"));
        ck_assert_msg(algal_json_equal(got, expected), "got %.300s", algal_json_text(&arena, got).ptr);
        ck_assert_int_eq(result.out_of_fuel, json_is_str(JSON_GET(result.error, "code"), STR("EXPR_FUEL")));
    }
    ck_assert_uint_gt(count, 200);
}

TEST(admission_quotes_an_error_with_its_code_last)
{
    SCOPED_ARENA(arena);
    const algal_json *error = expr_check(&arena, parse(&arena, STR("[\"sub\",1]")), nullptr, 0);
    ck_assert_str_eq(expr_admission_text(&arena, error).ptr,
                     "{\"op\":\"sub\",\"want\":\"2..2\",\"got\":1,\"code\":\"EXPR_ARITY\"}");
}

TEST(the_static_check_knows_only_the_names_given)
{
    SCOPED_ARENA(arena);
    const algal_json *program = parse(&arena, STR("[\"get\",\"value\"]"));
    ck_assert_ptr_null(expr_check(&arena, program, &STR("value"), 1));
    ck_assert_ptr_nonnull(expr_check(&arena, program, &STR("other"), 1));
}

TEST(values_survive_the_sweeps_of_nested_loops)
{
    SCOPED_ARENA(arena);
    expr_result result =
        evaluate_over_1024(&arena, "[\"map\",[\"list\",1,2,3],\"n\",[\"fold\",[\"get\",\"xs\"],{\"sum\":0},\"a\",\"x\","
                                   "{\"sum\":[\"add\",[\"get\",\"a\",\"sum\"],[\"get\",\"n\"]],"
                                   "\"last\":[\"take\",[\"reverse\",[\"get\",\"xs\"]],1]}]]");
    ck_assert_str_eq(algal_json_text(&arena, result.value).ptr,
                     "[{\"last\":[1023],\"sum\":1024},{\"last\":[1023],\"sum\":2048},{\"last\":[1023],\"sum\":3072}]");
}

/* A sanitizer's allocator keeps freed memory, and keeps no figures. */
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
TEST(garbage_is_neither_kept_nor_left_to_pile_up)
{
    SCOPED_ARENA(arena);
    struct mallinfo2 before = mallinfo2();
    /* Each round makes some 100 kB of lists for 17 fuel, until the fuel is gone. */
    expr_result result = evaluate_over_1024(
        &arena,
        "[\"map\",[\"get\",\"xs\"],\"n\",[\"len\",[\"fold\",[\"get\",\"xs\"],[\"get\",\"xs\"],\"a\",\"x\","
        "[\"reverse\",[\"reverse\",[\"reverse\",[\"reverse\",[\"reverse\",[\"reverse\",[\"get\",\"a\"]]]]]]]]]]");
    ck_assert(result.out_of_fuel);
    ck_assert_uint_lt(mallinfo2().uordblks, before.uordblks + 300'000);

    struct rusage usage;
    ck_assert_int_eq(getrusage(RUSAGE_SELF, &usage), 0);
    ck_assert_int_lt(usage.ru_maxrss, 64'000);
}
#endif
