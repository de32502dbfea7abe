/*
 * Check tests that register themselves, so that no list of suites exists to fall out of date. Each file is a suite,
 * each test runs in a process of its own, and the working directory is the repository's root.
 *
 *     TEST(empty_array_has_no_items)
 *     {
 *         ck_assert_uint_eq(count_items("[]"), 0);
 *     }
 */
#pragma once

#include <check.h>

typedef struct test_entry {
    TTest test;
    struct test_entry *next;
} test_entry;

void test_register(test_entry *entry);

/* An empty folder of this test's own, the same at each call. It is removed when the run ends. */
const char *test_directory(void);

#define TEST(behaviour)                                                                                                \
    static void test_##behaviour(int);                                                                                 \
    [[gnu::constructor]] static void register_##behaviour(void)                                                        \
    {                                                                                                                  \
        static test_entry entry = {.test = {#behaviour, test_##behaviour, __FILE__, __LINE__}};                        \
        test_register(&entry);                                                                                         \
    }                                                                                                                  \
    static void test_##behaviour([[maybe_unused]] int iteration)
