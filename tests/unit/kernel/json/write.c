#include "tests/unit/values.h"

static const algal_json *long_text(algal_arena *arena, char letter)
{
    return JSON(arena, str_format(arena, "%c\n%2000d", letter, 0));
}

TEST(a_member_without_a_value_is_left_out)
{
    SCOPED_ARENA(arena);
    const char *none = nullptr;
    const algal_json *object =
        JSON_OBJECT(&arena, MEMBER("z", 1U), MEMBER("none", none), MEMBER("absent", (algal_str){}),
                    MEMBER_IF(none, "unreached", true), MEMBER("empty", ""));
    ck_assert_str_eq(algal_json_text(&arena, object).ptr, "{\"empty\":\"\",\"z\":1}");
    ck_assert_str_eq(algal_json_text(&arena, JSON_WITH(&arena, object, MEMBER("z", false))).ptr,
                     "{\"empty\":\"\",\"z\":false}");
}

TEST(bytes_that_are_not_utf8_become_replacement_characters)
{
    SCOPED_ARENA(arena);
    ck_assert_str_eq(algal_json_text(&arena, JSON(&arena, "caf\xE9!")).ptr, "\"caf\uFFFD!\"");
}

TEST(the_last_of_equal_keys_wins_in_a_large_object)
{
    SCOPED_ARENA(arena);
    json_members members = {};
    for (size_t i = 0; i < 1000; i++)
        PUSH(&arena, &members, {str_format(&arena, "%zu", i * 37 % 100), JSON(&arena, i)});
    const algal_json *object = json_object_of(&arena, members);
    ck_assert_uint_eq(object->count, 100);
    for (size_t i = 900; i < 1000; i++) {
        ck_assert(str_equal(object->members[i * 37 % 100].key, members.items[i].key));
        ck_assert_ptr_eq(algal_json_get(object, members.items[i].key), members.items[i].value);
    }
}

TEST(large_values_of_one_size_are_told_apart_when_they_recur)
{
    SCOPED_ARENA(arena);
    const algal_json *a = long_text(&arena, 'a');
    const algal_json *b = long_text(&arena, 'b');
    const algal_json *list = JSON_ARRAY(&arena, a, a, b, a, JSON_ARRAY(&arena, b), b);
    ck_assert(algal_json_equal(parsed(&arena, algal_json_text(&arena, list)), list));
}

TEST(a_sealed_record_has_the_text_and_digests_of_one_built_plainly)
{
    SCOPED_ARENA(arena);
    const algal_json *text = long_text(&arena, 's');
    const algal_json *bodies[] = {
        JSON_OBJECT(&arena, MEMBER("args", text), MEMBER("work", text)),
        JSON_OBJECT(&arena, MEMBER("args", text)),
        JSON_OBJECT(&arena, MEMBER("work", text)),
        json_empty_object(),
    };
    for (size_t i = 0; i < COUNT_OF(bodies); i++) {
        algal_digest digest;
        const algal_json *sealed = json_seal(&digest, &arena, bodies[i]);
        ck_assert(digest_equal(digest, digest_of(algal_json_text(&arena, bodies[i]))));
        algal_str plain = algal_json_text(&arena, JSON_WITH(&arena, bodies[i], MEMBER("digest", digest)));
        ck_assert(str_equal(algal_json_text(&arena, sealed), plain));
        ck_assert(digest_equal(algal_json_digest(sealed), digest_of(plain)));
        ck_assert(json_seal_is_intact(sealed));
        ck_assert(!json_seal_is_intact(JSON_WITH(&arena, sealed, MEMBER("extra", true))));
    }
}

TEST(a_copy_outlives_its_original)
{
    SCOPED_ARENA(arena);
    algal_arena first = {};
    const algal_json *copy = json_copy(&arena, parsed(&first, STR("{\"k\":[\"v\",0.5,null]}")));
    algal_arena_free(&first);
    ck_assert_str_eq(algal_json_text(&arena, copy).ptr, "{\"k\":[\"v\",0.5,null]}");
}
