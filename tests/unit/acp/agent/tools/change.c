#include "acp/agent/tools/change.h"

#include "tests/unit/test.h"

/* The new text, or the error's message. */
static const char *replaced(algal_arena *arena, const char *text, const char *old_text, const char *new_text)
{
    SCOPED_ERROR(err);
    algal_str out;
    replacement wanted = {str_of(old_text), str_of(new_text), false};
    return str_cstr(arena, change_replace(&out, arena, str_of(text), wanted, &err) == ALGAL_OK ? out : err.message);
}

TEST(an_edit_keeps_the_line_endings_of_its_file)
{
    SCOPED_ARENA(arena);
    ck_assert_str_eq(replaced(&arena, "a\r\nb\r\n", "b", "x\ny"), "a\r\nx\r\ny\r\n");
    ck_assert_str_eq(replaced(&arena, "a\r\nb\r\n", "a\r\nb", "x\r\ny"), "x\r\ny\r\n");
    ck_assert_str_eq(replaced(&arena, "a\nb\n", "b", "x\ny"), "a\nx\ny\n");
    ck_assert_str_eq(replaced(&arena, "a\nb\r\nc\r\n", "b\nc", "x\ny"), "a\nx\r\ny\r\n");
}

TEST(overlapping_occurrences_are_ambiguous)
{
    SCOPED_ARENA(arena);
    ck_assert_ptr_nonnull(strstr(replaced(&arena, "}\n}\n}\n", "}\n}\n", ""), "more than once"));
}

TEST(an_excerpt_is_the_changed_lines_and_their_neighbours)
{
    static const struct {
        const char *before, *after;
        size_t context;
        const char *shown_before, *shown_after;
    } cases[] = {
        {"a\nb\nc\nd\ne\n", "a\nb\ncat\nd\ne\n", 1, "b\nc\nd\n", "b\ncat\nd\n"},
        {"a\nb\nc\n", "a\nb\nnew\nc\n", 0, "", "new\n"},
        {"a\nb\nc\n", "a\nc\n", 0, "b\n", ""},
        {"a\nb\n", "a\nxb\n", 0, "b\n", "xb\n"},
        {"a\nb", "a\nb\n", 0, "b", "b\n"},
        {"", "a\n", 3, "", "a\n"},
    };
    SCOPED_ARENA(arena);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        change shown = change_excerpt((change){str_of(cases[i].before), str_of(cases[i].after)}, cases[i].context);
        ck_assert_str_eq(str_cstr(&arena, shown.before), cases[i].shown_before);
        ck_assert_str_eq(str_cstr(&arena, shown.after), cases[i].shown_after);
    }
}
