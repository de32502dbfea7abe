/* Real repositories, made and judged by the git program. */
#pragma once

#include "kernel/os/child.h"
#include "kernel/os/file.h"
#include "repair/git/repo.h"
#include "tests/unit/test.h"

#include <stdlib.h>

#define MUST(call) ck_assert_msg((call) == ALGAL_OK, "%s", algal_error_describe(&arena, &err).ptr)

/* Runs a script in the test's `source` folder, with `input` on its standard input, and gives its output. */
static inline const char *shell_with(algal_arena *arena, algal_str input, const char *script)
{
    SCOPED_ERROR(err);
    const char *whole = str_format(arena, "set -e; mkdir -p source; cd source; %s", script).ptr;
    child_command command = {CHILD_SHELL(whole), .cwd = test_directory()};
    child_options options = {.input = input, .out.head = 65'536, .merge_streams = true};
    child_result result;
    ck_assert_int_eq(child_run(&result, arena, &command, &options, &err), ALGAL_OK);
    ck_assert_msg(child_succeeded(&result), "%s\n%s", script, result.out.head.ptr);
    return result.out.head.ptr;
}

static inline const char *shell(algal_arena *arena, const char *script)
{
    return shell_with(arena, STR(""), script);
}

/* A repository whose one commit holds what `script` writes. */
static inline repo *repo_made_by(algal_arena *arena, const char *script)
{
    setenv("HOME", test_directory(), true);
    unsetenv("XDG_CONFIG_HOME");
    shell(arena, "git config --global user.name Test; git config --global user.email test@example.com; git init -q");
    shell(arena, script);
    shell(arena, "git add -A; git commit -qm first");
    SCOPED_ERROR(err);
    repo *source;
    ck_assert_int_eq(repo_open(&source, arena, path_join(arena, test_directory(), "source"), &err), ALGAL_OK);
    return source;
}

/* Every name, kind, executable bit and content under the current folder. */
#define DESCRIBE_TREE                                                                                                  \
    "find . -name .git -prune -o -type l -printf '%p -> %l\\n' -o -type f -printf '%M ' -exec cksum {} ';' | sort"
