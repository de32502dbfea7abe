#include "kernel/base/text.h"
#include "tests/unit/test.h"

TEST(cuts_fall_between_characters)
{
    ck_assert(str_is(text_head(STR("aé😀"), 6), "aé"));
    ck_assert(str_is(text_tail(STR("aé😀"), 5), "😀"));
    ck_assert(str_is(text_first_characters(STR("é😀z"), 2), "é😀"));
}

TEST(utf16_counts_and_orders_surrogate_pairs)
{
    ck_assert_uint_eq(text_utf16_length(STR("aé😀")), 4);
    ck_assert_int_lt(text_utf16_compare(STR("😀"), STR("\uFFFD")), 0);
    ck_assert_int_gt(text_utf16_compare(STR("😀"), STR("\uD7FF")), 0);
}

TEST(one_letter_may_become_several_capitals)
{
    SCOPED_ARENA(arena);
    ck_assert_str_eq(text_uppercase(&arena, STR("straße ﬁn ᾳ İ ẞ ǆ")).ptr, "STRASSE FIN ΑΙ İ ẞ Ǆ");
}

TEST(printable_text_cannot_drive_a_terminal)
{
    SCOPED_ARENA(arena);
    ck_assert_str_eq(text_printable(&arena, STR("a\033[2J\rb\r\n\tc\xC2\x9B\0")).ptr,
                     "a\\u001b[2J\\u000db\n\tc\\u009b\\u0000");
}

TEST(splitting_keeps_empty_pieces)
{
    SCOPED_ARENA(arena);
    ck_assert_str_eq(str_replace(&arena, STR(",a,,b,"), STR(","), STR("<>")).ptr, "<>a<><>b<>");
}
