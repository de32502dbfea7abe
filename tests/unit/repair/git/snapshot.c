#include "repair/git/snapshot.h"

#include "kernel/os/system.h"
#include "tests/unit/repair/git/fixture.h"

static const char every_kind_before[] =
    "seq 1 20 >edited; seq 3 >deleted; seq 9 >renamed; printf 'a\\0b' >binary; printf 'x\\0' >binary-mode;"
    "echo a >mode; echo a >'spaced mode'; printf 'a\\r\\nb\\r\\n' >crlf; printf 'caf\\351\\n' >latin1; printf a "
    ">no-newline;"
    "ln -s edited link; ln -s edited link-gone; ln -s edited link-to-file; echo a >file-to-link; : >empty-gone;"
    "echo a >file-to-folder; mkdir folder-to-file; echo a >folder-to-file/inner; echo a >emptied; printf 'z\\0' "
    ">binary-gone";

static const char every_kind_after[] =
    "sed -i s/10/ten/ edited; rm deleted empty-gone binary-gone; mv renamed 'now here'; printf 'a\\0c' >binary;"
    "chmod +x mode binary-mode 'spaced mode'; printf 'a\\r\\nc\\r\\n' >crlf; printf 'th\\351\\n' >latin1; printf b "
    ">no-newline;"
    "ln -sf mode link; rm link-gone link-to-file; echo a >link-to-file; ln -sf edited file-to-link; : >empty; : "
    ">emptied;"
    "rm -r file-to-folder folder-to-file; mkdir file-to-folder; echo b >file-to-folder/inner; echo b >folder-to-file;"
    "printf '\\0\\1' >new-binary; echo a >'quo\"te\\slash'; echo a >\"$(printf 'new\\nline\\t\\351')\"; echo a >é; "
    "echo a >-dash";

static change_set changes_made_by(algal_arena *into, repo *source, const char *script)
{
    SCOPED_ARENA(arena);
    SCOPED_ERROR(err);
    snapshotter *camera;
    object_name before;
    object_name after;
    change_set changes;
    MUST(snapshotter_open(&camera, &arena, source, path_join(&arena, test_directory(), "kept"), &err));
    MUST(snapshot_take(&before, camera, &err));
    int64_t before_ms = os_wall_ms();
    shell(&arena, script);
    MUST(snapshot_take(&after, camera, &err));
    MUST(snapshot_changes(&changes, &arena, camera, before, before_ms, after, &err));
    MUST(changes_decode(&changes, into, changes_encode(into, &changes), &err));
    return changes;
}

TEST(every_kind_of_change_is_undone_and_goes_through_git_apply)
{
    SCOPED_ARENA(arena);
    SCOPED_ERROR(err);
    repo *source = repo_made_by(&arena, every_kind_before);
    const char *before = shell(&arena, DESCRIBE_TREE);
    change_set changes = changes_made_by(&arena, source, every_kind_after);
    change_set reversed = changes_reversed(&arena, &changes);
    const char *after = shell(&arena, DESCRIBE_TREE);

    for (patch_encoding encoding = PATCH_BYTES; encoding <= PATCH_UTF8; encoding++) {
        MUST(changes_apply(source, &reversed, &err));
        ck_assert_str_eq(shell(&arena, DESCRIBE_TREE), before);
        algal_str patch;
        MUST(changes_patch(&patch, &arena, &changes, encoding, &err));
        shell_with(&arena, patch, "git apply");
        ck_assert_str_eq(shell(&arena, DESCRIBE_TREE), after);
    }
}

TEST(snapshots_write_nothing_to_the_repository)
{
    SCOPED_ARENA(arena);
    repo *source = repo_made_by(&arena, "echo a >a; echo b >b; echo ignored >.gitignore");
    const char *describe = "find .git -printf '%p %s %T@ %C@\\n' | sort";
    const char *before = shell(&arena, describe);
    change_set changes = changes_made_by(&arena, source, "echo b >a; echo c >c; echo x >ignored");
    ck_assert_uint_eq(changes.files.count, 2);
    ck_assert_str_eq(shell(&arena, describe), before);
}

TEST(an_edit_that_git_is_told_to_overlook_is_seen)
{
    SCOPED_ARENA(arena);
    repo *source = repo_made_by(&arena, "echo a >a; touch -d 2020-01-01 a");
    shell(&arena, "git update-index --assume-unchanged a; git config core.trustctime false");
    ck_assert_uint_eq(changes_made_by(&arena, source, "echo b >a; touch -d 2020-01-01 a").files.count, 1);
}

TEST(undo_keeps_later_edits_and_permissions)
{
    SCOPED_ARENA(arena);
    SCOPED_ERROR(err);
    repo *source = repo_made_by(&arena, "seq 1 9 >a; chmod 600 a");
    change_set changes = changes_made_by(&arena, source, "sed -i s/1/one/ a");
    shell(&arena, "sed -i s/9/nine/ a");
    change_set reversed = changes_reversed(&arena, &changes);
    MUST(changes_apply(source, &reversed, &err));
    ck_assert_str_eq(shell(&arena, "xargs <a; stat -c %a a"), "1 2 3 4 5 6 7 8 nine\n600\n");
}

TEST(a_conflict_changes_nothing_and_names_the_file)
{
    SCOPED_ARENA(arena);
    SCOPED_ERROR(err);
    repo *source = repo_made_by(&arena, "echo a >a; echo z >z");
    change_set changes = changes_made_by(&arena, source, "echo b >a; echo y >z");
    const char *before = shell(&arena, "echo mine >z;" DESCRIBE_TREE);
    change_set reversed = changes_reversed(&arena, &changes);
    ck_assert_int_ne(changes_apply(source, &reversed, &err), ALGAL_OK);
    ck_assert_str_eq(err.message.ptr, "later edits conflict in z");
    ck_assert_str_eq(shell(&arena, DESCRIBE_TREE), before);
}

TEST(a_write_through_a_link_is_refused_and_the_rest_rolled_back)
{
    SCOPED_ARENA(arena);
    SCOPED_ERROR(err);
    repo *source = repo_made_by(&arena, "echo a >a; mkdir z; echo z >z/inner");
    change_set changes = changes_made_by(&arena, source, "echo b >a; echo new >new; rm -r z");
    const char *before = shell(&arena, "mkdir ../outside; ln -s ../outside z;" DESCRIBE_TREE);
    change_set reversed = changes_reversed(&arena, &changes);
    ck_assert_int_ne(changes_apply(source, &reversed, &err), ALGAL_OK);
    ck_assert_str_eq(shell(&arena, "ls ../outside;" DESCRIBE_TREE), before);
}

TEST(undo_gives_back_the_exact_line_ends_under_autocrlf)
{
    SCOPED_ARENA(arena);
    SCOPED_ERROR(err);
    repo *source =
        repo_made_by(&arena, "git config core.autocrlf true; printf 'a\\r\\n' >crlf; echo a >lf; sleep 0.02");
    const char *before = shell(&arena, DESCRIBE_TREE);
    change_set changes = changes_made_by(&arena, source, "echo b >crlf; rm lf");
    change_set reversed = changes_reversed(&arena, &changes);
    MUST(changes_apply(source, &reversed, &err));
    ck_assert_str_eq(shell(&arena, DESCRIBE_TREE), before);
}

TEST(a_very_large_file_is_noticed_but_not_copied)
{
    SCOPED_ARENA(arena);
    SCOPED_ERROR(err);
    repo *source = repo_made_by(&arena, "echo a >a");
    shell(&arena, "truncate -s 5G data");
    change_set changes = changes_made_by(&arena, source, "rm data");
    change_set reversed = changes_reversed(&arena, &changes);
    ck_assert_int_eq(changes_apply(source, &reversed, &err), ALGAL_BUDGET_EXHAUSTED);
    ck_assert_str_eq(shell(&arena, "ls"), "a\n");
}

TEST(a_file_that_stops_being_ignored_is_not_taken_for_new)
{
    SCOPED_ARENA(arena);
    SCOPED_ERROR(err);
    repo *source =
        repo_made_by(&arena, "printf '.env\\ndata/\\n' >.gitignore; mkdir data; echo mine | tee .env data/x");
    const char *before = shell(&arena, DESCRIBE_TREE);
    change_set changes = changes_made_by(&arena, source, "rm .gitignore; echo new >database");
    change_set reversed = changes_reversed(&arena, &changes);
    MUST(changes_apply(source, &reversed, &err));
    ck_assert_str_eq(shell(&arena, DESCRIBE_TREE), before);
}
