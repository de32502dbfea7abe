#include "adapters/github/address.h"

#include "tests/unit/test.h"

TEST(pull_requests_are_read_as_people_paste_them)
{
    SCOPED_ARENA(arena);
    SCOPED_ERROR(err);
    const char *const forms[] = {"https://github.com/o/pull/pull/7",
                                 " https://WWW.GitHub.com/o/pull/pull/7/files?w=1\n",
                                 "github.com/o/pull/pull/7#issuecomment-9", "github.com/o/pull#7"};
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        pull_address pull;
        ck_assert_msg(address_parse_pull(&pull, &arena, str_of(forms[i]), &err) == ALGAL_OK, "%s", forms[i]);
        ck_assert_str_eq(address_url(&arena, pull).ptr, "https://github.com/o/pull/pull/7");
    }
}

TEST(remotes_are_read_in_each_of_gits_forms)
{
    SCOPED_ARENA(arena);
    const char *const forms[] = {"git@github.com:o/r.git", "ssh://git@ssh.github.com:443/o/r",
                                 "git://github.com/o/r.git", "https://user:secret@github.com/o/r/"};
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        pull_address remote;
        ck_assert_msg(address_parse_repository(&remote, &arena, str_of(forms[i])), "%s", forms[i]);
        ck_assert(address_same_repository(remote, (pull_address){STR("github.com"), .repository = STR("O/R")}));
    }
}
