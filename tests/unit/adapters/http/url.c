#include "adapters/http/url.h"

#include "tests/unit/test.h"

static bool is_allowed(const char *url)
{
    SCOPED_ERROR(err);
    return url_check(str_of(url), &err) == ALGAL_OK;
}

TEST(clear_text_is_allowed_only_to_loopback)
{
    const char *allowed[] = {"https://a.invalid/v1?x=1", "http://localhost", "http://127.0.0.1:80/v1",
                             "http://[::1]:8/"};
    const char *refused[] = {"http://a.invalid",
                             "http://localhost.invalid",
                             "http://127.0.0.1.invalid:80",
                             "http://localhost:80@a.invalid",
                             "http://a.invalid\\@localhost",
                             "http://a.invalid#@localhost",
                             "http://a.invalid/localhost",
                             "https://a.invalid/\r\nX: 1",
                             "https:///a",
                             "file:///a",
                             "localhost:80"};
    for (size_t i = 0; i < COUNT_OF(allowed); i++)
        ck_assert_msg(is_allowed(allowed[i]), "%s", allowed[i]);
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        ck_assert_msg(!is_allowed(refused[i]), "%s", refused[i]);
}
