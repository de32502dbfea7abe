#include "kernel/json/reader.h"
#include "tests/unit/values.h"

static const char *read_team(algal_arena *arena, const char *text)
{
    SCOPED_ERROR(err);
    json_reader reader = {.err = &err};
    json_cursor team = read_root(&reader, parsed(arena, str_of(text)));
    READ_KEYS(team, "members");
    read_list(AT(team, "members"), 2);
    READ_EACH (member, AT(team, "members")) {
        READ_KEYS(member, "name", "level");
        read_id(AT(member, "name"));
        read_int_or(AT(member, "level"), 1, 9, 1);
    }
    return reader.status ? algal_error_describe(arena, &err).ptr : "ok";
}

TEST(the_first_failure_is_kept_with_its_path)
{
    SCOPED_ARENA(arena);
    ck_assert_str_eq(read_team(&arena, "{\"members\":[{\"name\":\"a\",\"level\":2.0}]}"), "ok");
    ck_assert_str_eq(read_team(&arena, "{\"members\":[{\"name\":\"a\"},{\"name\":null,\"level\":0}]}"),
                     "members[1].name: expected text; found null");
    ck_assert_str_eq(read_team(&arena, "{\"members\":[{\"name\":\"a\",\"level\":10}]}"),
                     "members[0].level: integer out of bounds; it must be from 1 to 9");
    ck_assert_str_eq(read_team(&arena, "{}"), "members: expected array; this member is required");
}

TEST(each_empty_object_is_reported_at_its_own_place)
{
    SCOPED_ARENA(arena);
    ck_assert_str_eq(read_team(&arena, "{\"members\":[{\"name\":\"a\"},{}]}"),
                     "members[1].name: expected text; this member is required");
}

TEST(an_unknown_key_suggests_the_nearest)
{
    SCOPED_ARENA(arena);
    ck_assert_str_eq(read_team(&arena, "{\"members\":[{\"nmae\":\"a\"}]}"),
                     "members[0]: unknown key nmae; did you mean name?");
    ck_assert_str_eq(read_team(&arena, "{\"members\":[{\"x\":1}]}"),
                     "members[0]: unknown key x; allowed here: name, level");
}
