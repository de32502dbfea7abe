/* unit-tests [SUBSTRING...] runs the tests of each file whose path contains a SUBSTRING, or all of them. */
#include "tests/unit/test.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Only a hang should reach this, even under a sanitizer on a busy machine. */
constexpr double timeout_seconds = 120;

static test_entry *first_entry;
static test_entry **last_link = &first_entry;

void test_register(test_entry *entry)
{
    *last_link = entry;
    last_link = &entry->next;
}

const char *test_directory(void)
{
    static char *path;
    if (!path) {
        const char *parent = getenv("TMPDIR");
        ck_assert_int_gt(asprintf(&path, "%s/algal-unit-XXXXXX", parent ? parent : P_tmpdir), 0);
        ck_assert_ptr_nonnull(mkdtemp(path));
    }
    return path;
}

static bool is_selected(const char *file, char **substrings)
{
    for (char **substring = substrings; *substring; substring++)
        if (strstr(file, *substring))
            return true;
    return !*substrings;
}

static TCase *add_suite(SRunner *runner, const char *file)
{
    Suite *suite = suite_create(file);
    TCase *tests = tcase_create("test");
    tcase_set_timeout(tests, timeout_seconds);
    suite_add_tcase(suite, tests);
    srunner_add_suite(runner, suite);
    return tests;
}

int main([[maybe_unused]] int argc, char **argv)
{
    SRunner *runner = srunner_create(nullptr);
    TCase *tests = nullptr;
    const char *file = "";
    for (const test_entry *entry = first_entry; entry; entry = entry->next) {
        if (!is_selected(entry->test.file, argv + 1))
            continue;
        if (strcmp(entry->test.file, file) != 0) {
            file = entry->test.file;
            tests = add_suite(runner, file);
        }
        tcase_add_test(tests, &entry->test);
    }
    srunner_run_all(runner, CK_ENV);
    int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
