#include "adapters/github/log.h"

#include "tests/unit/test.h"

TEST(the_step_that_failed_is_found_however_the_log_is_split)
{
    algal_str log = STR("\xef\xbb\xbf"
                        "2027-01-05T19:47:56.1234567Z ##[group]Run setup\r\nerror: harmless\n"
                        "2027-01-05T19:47:57.1234567Z ##[group]Run make\n##[endgroup]\n\033[1;31mnaïve\033[0m \xff\n"
                        "##[error]exit code 2\n##[group]Run upload\nuploaded");
    for (size_t size = 1; size <= log.len; size++) {
        SCOPED_ARENA(arena);
        log_sieve sieve = log_sieve_start(&arena);
        for (algal_str rest = log; rest.len; rest = str_drop(rest, size))
            log_sieve_add(&sieve, str_take(rest, size));
        ck_assert(str_is(log_sieve_finish(&sieve), "Run make\nnaïve \uFFFD\n##[error]exit code 2"));
    }
}

TEST(an_escape_sequence_that_is_never_closed_hides_only_its_line)
{
    SCOPED_ARENA(arena);
    ck_assert_str_eq(log_clean(&arena, STR("a\033]8;;url\033\\b\033]0;open\nc\rd\xc2\x9b"), 100).ptr, "ab\ncd");
}
