#include "repair/git/checkout.h"

#include "tests/unit/repair/git/fixture.h"

#define IN_WORK "cd ../ours/work;"

static checkout *checkout_of(pinned *pin, algal_arena *into, repo *source)
{
    SCOPED_ARENA(arena);
    SCOPED_ERROR(err);
    const char *folder = path_join(&arena, test_directory(), "ours");
    checkout *work;
    MUST(checkout_pin(pin, source, nullptr, folder, &err));
    MUST(checkout_open(&work, into, folder, pin, &err));
    return work;
}

TEST(the_pinned_tree_is_the_one_that_git_would_commit)
{
    SCOPED_ARENA(arena);
    repo *source = repo_made_by(&arena, "mkdir a a.b; echo 1 >a/x; echo 2 >a.b/x; echo 3 >a0; echo '*.o' >.gitignore");
    shell(&arena,
          "echo 4 >a/new; rm a0; chmod +x a/x; echo 5 >a/x.o; echo 6 >forced.o; git add -f forced.o; ln -s a l");
    pinned pin;
    checkout_of(&pin, &arena, source);
    ck_assert(pin.uncommitted);
    ck_assert_str_eq(pin.tree.hex, shell(&arena, "git add -A; git write-tree | tr -d '\\n'"));
}

TEST(a_reset_removes_every_trace_and_outlives_the_source)
{
    SCOPED_ARENA(arena);
    SCOPED_ERROR(err);
    repo *source = repo_made_by(&arena, "mkdir d e; echo 1 >d/x; echo 2 >e/x; echo 3 >f; echo '*.o' >.gitignore");
    const char *expected = shell(&arena, DESCRIBE_TREE);
    pinned pin;
    checkout *work = checkout_of(&pin, &arena, source);
    shell(&arena, "rm -rf .git");
    MUST(checkout_reset(work, pin.tree, nullptr, &err));
    ck_assert_str_eq(shell(&arena, IN_WORK "git status --short; git log --format=%s"), "first\n");

    shell(&arena, IN_WORK "cp -p f f.o; echo 4 >f; touch -r f.o f; rm -r d; ln -s e d; mkdir -p n/m; touch n/m/o;"
                          "chmod 500 n/m; chmod +x e/x; mkfifo pipe; git config alias.x y");
    MUST(checkout_reset(work, pin.tree, nullptr, &err));
    ck_assert_str_eq(shell(&arena, IN_WORK DESCRIBE_TREE), expected);
    ck_assert_str_eq(shell(&arena, IN_WORK "ls; git config alias.x || true"), "d\ne\nf\n");
}

TEST(a_capture_leaves_out_what_was_there_before_the_agent)
{
    SCOPED_ARENA(arena);
    SCOPED_ERROR(err);
    repo *source = repo_made_by(&arena, "echo 1 >code; echo 1 >lock; echo .env >.gitignore; echo secret >.env");
    pinned pin;
    checkout *work = checkout_of(&pin, &arena, source);
    object_name start;
    object_name tree;
    change_set changes;
    MUST(checkout_carry(work, repo_root(source), STR(".env"), &err));
    MUST(checkout_reset(work, pin.tree, nullptr, &err));
    shell(&arena, IN_WORK "echo 1 >a.out; echo 2 >lock");
    MUST(checkout_scan(&start, work, pin.tree, &err));
    shell(&arena, IN_WORK "echo 2 >a.out; echo 2 >code; echo changed >.env; rm .gitignore; git commit -qam agent");
    MUST(checkout_capture(&tree, work, pin.tree, start, &err));
    MUST(checkout_changes(&changes, &arena, work, tree, &err));
    ck_assert_uint_eq(changes.files.count, 2);
    ck_assert_str_eq(changes.files.items[0].path.ptr, ".gitignore");
    ck_assert_str_eq(changes.files.items[1].path.ptr, "code");

    MUST(checkout_reset(work, tree, nullptr, &err));
    ck_assert_str_eq(shell(&arena, IN_WORK "ls; cat .env code lock"), "code\nlock\nsecret\n2\n1\n");
}
