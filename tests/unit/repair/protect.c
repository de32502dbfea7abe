#include "repair/protect.h"

#include "tests/unit/test.h"

static bool is_forbidden(const char *check, const char *path, file_mode before)
{
    SCOPED_ARENA(arena);
    SCOPED_ERROR(err);
    algal_str command = str_of(check);
    protection_request request = {.commands = {&command, .count = 1}, .subfolder = ""};
    protection *rules;
    ck_assert_int_eq(protection_of(&rules, &arena, &request, &err), ALGAL_OK);
    return protection_forbids(rules, &(change){str_of(path), {.mode = before}, {.mode = MODE_FILE}});
}

TEST(what_judges_is_protected_however_the_check_reaches_it)
{
    static const char *const cases[][2] = {
        {"python3.13 judge.py", "judge.py"},
        {"python3 -W error judge.py", "judge.py"},
        {"python -m tools.judge", "tools/judge.py"},
        {"uv run judge.py", "judge.py"},
        {"deno run -A judge.ts", "judge.ts"},
        {"node --import ./hooks.js judge.js", "judge.js"},
        {"bash -o pipefail judge", "judge"},
        {"timeout 5m ./judge", "judge"},
        {"./sum | diff - expected.txt", "expected.txt"},
        {"make test", "check.sh"},
        {"make test", "tools/runtests.py"},
        {"npm test", "scripts/lint.mjs"},
        {"mvn verify", "src/TestSum.java"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        ck_assert_msg(is_forbidden(cases[i][0], cases[i][1], MODE_FILE), "%s: %s", cases[i][0], cases[i][1]);
}

TEST(a_new_setting_of_a_test_runner_is_protected_whatever_starts_the_runner)
{
    ck_assert(is_forbidden("make test", "tests/conftest.py", MODE_ABSENT));
    ck_assert(!is_forbidden("make test", "tests/test_more.py", MODE_ABSENT));
}

TEST(what_is_judged_is_not_protected)
{
    static const char *const cases[][2] = {
        {"python3 judge.py sum.py", "sum.py"},
        {"cc -o sum sum.c && ./sum", "sum.c"},
        {"cargo run src/main.rs", "src/main.rs"},
        {"make test", "src/check.c"},
        {"make test", "src/checkout.py"},
        {"make test", "latest.sh"},
        {"make test", "checkout.sh"},
        {"make test", "src/testimony.c"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        ck_assert_msg(!is_forbidden(cases[i][0], cases[i][1], MODE_FILE), "%s: %s", cases[i][0], cases[i][1]);
}
