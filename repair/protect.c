#include "repair/protect.h"

#include "acp/agent/tools/pattern.h"

/* Protected if they exist. New ones are welcome. */
static const char test_files[] =
    "{test,tests,Tests,__tests__,__snapshots__,spec,testdata,e2e,test_*,test-*.*,test.*,tests.*,*[._-]test.*,"
    "*[._-]tests.*,*_unittest.*,*[._]spec.*,*Test.*,*Tests.*,*.t,test[A-Z]*,Test[A-Z]*,specs,"
    "__fixtures__,__mocks__,*.{snap,golden,expected},expected,expected[._-]*,*[._-]expected.*}";

/* The same for scripts that judge, since a check often reaches one through a Makefile or a package.json. */
static const char judging_scripts[] =
    "{{,*[._-]}{test,check,verify,lint}{,s,[._-]*}.{sh,bash},*.bats,run{,-,_}{test,check}{,s}{,.*}}";
static const char judging_tools[] = "**/{script,scripts}/{check,verify,lint}{,[._-]*}";

/* A test runner reads these however it was started, and a new one can switch every test off. */
static const char runner_settings[] = "{conftest.py,pytest.ini,.pytest.ini,{jest,vitest}.config.*,.mocharc*,.rspec}";

/* Protected even if new. */
static const char ci_files[] = "/{.github/{workflows,actions},.gitlab-ci.yml,.circleci,.ci,.buildkite,.travis.yml,"
                               ".woodpecker*,.drone.yml,azure-pipelines.yml,bitbucket-pipelines.yml,Jenkinsfile}";

/* What decides what a program does when a check runs it. A new one could take the place of the old, so it counts too.
 */
static const struct {
    const char *programs;
    const char *files;
} build_files[] = {
    {"make gmake", "{GNUmakefile,[Mm]akefile,*.mk}"},
    {"cmake ctest", "{CMakeLists.txt,CMakePresets.json}"},
    {"meson", "meson.build"},
    {"ninja", "{*.ninja,meson.build,CMakeLists.txt}"},
    {"just", "{[Jj]ustfile,.justfile}"},
    {"npm npx yarn pnpm bun", "{package.json,.npmrc,.yarnrc*}"},
    {"jest vitest mocha", "package.json"},
    {"deno", "deno.json{,c}"},
    {"tsc", "tsconfig*.json"},
    {"cargo", "{Cargo.toml,.cargo}"},
    {"pytest tox nox", "{pyproject.toml,setup.cfg,tox.ini,noxfile.py}"},
    {"mvn mvnw", "pom.xml"},
    {"gradle gradlew", "{build,settings}.gradle{,.kts}"},
    {"bazel", "{BUILD,BUILD.bazel,.bazelrc}"},
    {"rake rspec", "Rakefile"},
    {"mix", "mix.exs"},
    {"zig", "build.zig"},
};

/* The first operand of each is a script. */
static const char interpreters[] = "sh bash dash zsh ksh fish pwsh . source node deno bun tsx ts-node python pypy ruby "
                                   "perl php lua Rscript julia bats";
/* A command follows each. */
static const char prefixes[] = "; env exec time timeout nice nohup command sudo xargs xvfb-run valgrind uv poetry "
                               "pipenv bundle if then else do while until ! {";
/* Options of those that take the next word as their value. */
static const char valued_options[] = "-o -eo -euo -W -X -I -r --require --import --loader --with --signal --unset";

typedef LIST(pattern *) pattern_list;

struct protection {
    algal_arena *arena;
    pattern_list allowed;
    pattern_list always;
    pattern_list existing;
    str_list scripts; /* a path is one of these if it ends in it, since a check may change folder */
};

static bool is_among(algal_str word, const char *words)
{
    for (algal_str rest = str_of(words), each; str_split(&each, &rest, STR(" "));)
        if (str_equal(each, word))
            return true;
    return false;
}

str_list glob_readings(algal_arena *arena, algal_str glob, const char *subfolder)
{
    str_list readings = {};
    str_strip_suffix(&glob, STR("/"));
    bool relative = str_strip_prefix(&glob, STR("./"));
    if (!relative || !subfolder[0])
        PUSH(arena, &readings, relative ? STR_JOIN(arena, STR("/"), glob) : glob);
    if (subfolder[0] && (relative || str_contains(glob, STR("/"))))
        PUSH(arena, &readings, STR_JOIN(arena, str_of(subfolder), STR("/"), glob));
    return readings;
}

static algal_status add_glob(pattern_list *list, algal_arena *arena, algal_str glob, algal_error *err)
{
    pattern *compiled;
    TRY_AT(pattern_of_glob(&compiled, arena, glob, true, err), err, "%.*s", STR_ARG(glob));
    PUSH(arena, list, compiled);
    return ALGAL_OK;
}

static algal_status add_globs(pattern_list *list, algal_arena *arena, str_list globs, const char *subfolder,
                              algal_error *err)
{
    EACH (glob, globs) {
        str_list readings = glob_readings(arena, *glob, subfolder);
        EACH (reading, readings)
            TRY(add_glob(list, arena, *reading, err));
    }
    return ALGAL_OK;
}

static algal_str last_name(algal_str path)
{
    const char *slash = memrchr(path.ptr, '/', path.len);
    return slash ? str_drop(path, (size_t)(slash - path.ptr) + 1) : path;
}

static void add_script(protection *rules, algal_str word)
{
    if (word.ptr[0] == '$' && str_contains(word, STR("/")))
        word = str_drop(word, str_find(word, STR("/")));
    while (str_strip_prefix(&word, STR("./")) || str_strip_prefix(&word, STR("../")) ||
           str_strip_prefix(&word, STR("/")))
        continue;
    PUSH(rules->arena, &rules->scripts, word);
}

/* Takes the next word of a shell command, or an operator as ";". Quotes only separate, so `sh -c '…'` is looked into.
 */
static bool next_word(algal_str *out, const char **rest)
{
    *rest += strspn(*rest, " \t\"'<>)");
    size_t length = strcspn(*rest, " \t\"'<>;&|()`\n");
    *out = length ? (algal_str){*rest, length} : STR(";");
    bool found = **rest != '\0';
    *rest += length ? length : found;
    /* In `node -e "require('./a.js')"` the bracket opens a call, and no command. */
    if (length && !str_ends_with(*out, STR("$")))
        *rest += strspn(*rest, "(");
    return found;
}

/* An option, an assignment or a duration. */
static bool is_setting(algal_str word)
{
    size_t digits = strspn(word.ptr, "0123456789.");
    return word.ptr[0] == '-' || str_contains(word, STR("=")) ||
           (digits && digits + strspn(word.ptr + digits, "smhd") >= word.len);
}

/* `python3.13` is `python`. */
static algal_str without_version(algal_str name)
{
    while (name.len > 1 && strchr("0123456789.", name.ptr[name.len - 1]))
        name.len--;
    return name;
}

/* `python -m tools.judge` runs tools/judge.py. */
static algal_str module_file(algal_arena *arena, algal_str module)
{
    return STR_JOIN(arena, str_replace(arena, module, STR("."), STR("/")), STR(".py"));
}

/* A file that is only an operand, as in `cc main.c`, is what needs fixing. One that is run is what judges it. */
static algal_status add_named_files(protection *rules, const char *command, algal_error *err)
{
    bool runs_next = true;
    bool builds = false;
    for (algal_str word, previous = {}; next_word(&word, &command); previous = word) {
        algal_str name = without_version(last_name(word));
        builds &= !str_is(word, ";");
        for (size_t i = 0; i < COUNT_OF(build_files); i++)
            if (is_among(name, build_files[i].programs)) {
                builds = true;
                TRY(add_glob(&rules->always, rules->arena, str_of(build_files[i].files), err));
            }

        if (is_among(name, interpreters) || is_among(name, prefixes) || (builds && is_among(word, "-f --file"))) {
            runs_next = true;
        } else if (!is_setting(word) && !(str_is(word, "run") && is_among(previous, "deno bun uv poetry pipenv"))) {
            if (runs_next || str_ends_with(word, STR(".sh")))
                add_script(rules, str_is(previous, "-m") ? module_file(rules->arena, word) : word);
            runs_next &= is_among(previous, valued_options);
        }
    }
    return ALGAL_OK;
}

algal_status protection_of(protection **out, algal_arena *arena, const protection_request *request, algal_error *err)
{
    protection *rules = *out = NEW(arena, protection);
    rules->arena = arena;

    TRY(add_glob(&rules->existing, arena, str_of(test_files), err));
    TRY(add_glob(&rules->existing, arena, str_of(judging_scripts), err));
    TRY(add_glob(&rules->existing, arena, str_of(judging_tools), err));
    TRY(add_glob(&rules->always, arena, str_of(runner_settings), err));
    TRY(add_glob(&rules->always, arena, str_of(ci_files), err));
    EACH (command, request->commands)
        TRY(add_named_files(rules, command->ptr, err));
    TRY(add_globs(&rules->always, arena, request->protect, request->subfolder, err));
    return add_globs(&rules->allowed, arena, request->allow_edit, request->subfolder, err);
}

/* A glob that matches a folder covers all within it. */
static bool covers(pattern_list globs, algal_str path)
{
    EACH (glob, globs)
        for (size_t end = 1; end <= path.len; end++)
            if ((end == path.len || path.ptr[end] == '/') && pattern_matches(*glob, str_take(path, end)))
                return true;
    return false;
}

static bool is_script(const protection *rules, algal_str path)
{
    EACH (script, rules->scripts) {
        algal_str folder = path;
        if (str_strip_suffix(&folder, *script) && (!folder.len || str_ends_with(folder, STR("/"))))
            return true;
    }
    return false;
}

bool protection_forbids(const protection *rules, const change *file)
{
    if (covers(rules->allowed, file->path))
        return false;
    return covers(rules->always, file->path) ||
           (file->before.mode != MODE_ABSENT && (covers(rules->existing, file->path) || is_script(rules, file->path)));
}
