#include "adapters/models/thinking.h"

#include "kernel/base/buffer.h"
#include "tests/unit/test.h"

static void expect_split(const char *whole, const char *thought, const char *answer)
{
    algal_str text = str_of(whole);
    for (size_t step = 1; step <= text.len; step++) {
        SCOPED_ARENA(arena);
        buffer thoughts = {.arena = &arena}, answers = {.arena = &arena};
        thinking_splitter splitter = {};
        for (size_t len = step; len < text.len + step; len += step) {
            thinking_pieces pieces = thinking_split(&splitter, str_take(text, len), len >= text.len);
            buffer_add(&thoughts, pieces.thought);
            buffer_add(&answers, pieces.answer);
        }
        ck_assert_str_eq(buffer_str(&thoughts).ptr, thought);
        ck_assert_str_eq(buffer_str(&answers).ptr, answer);
    }
}

TEST(reasoning_is_kept_from_the_answer_in_pieces_of_any_size)
{
    expect_split("\n<think>a </thin b</think>\n\nyes </think>", "a </thin b", "yes </think>");
    expect_split("<thinking>a</thinking>b", "a", "b");
    expect_split("  <thin ice", "", "  <thin ice");
    expect_split("<", "", "<");
}

TEST(a_lone_closing_tag_ends_reasoning_unless_the_answer_is_about_it)
{
    ck_assert(str_is(thinking_strip(STR("hm</think>yes")), "yes"));
    ck_assert(str_is(thinking_strip(STR("hm. </think>\n\nyes")), "yes"));
    const char *kept[] = {"Strip `</think>` first.", "The </think> tag.", "Use <think>a</think>b.",
                          "```\n</think>\n```"};
    for (size_t i = 0; i < COUNT_OF(kept); i++)
        ck_assert_msg(str_is(thinking_strip(str_of(kept[i])), kept[i]), "%s", kept[i]);
}
