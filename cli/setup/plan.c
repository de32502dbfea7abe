#include "adapters/credentials/providers.h"
#include "adapters/http/url.h"
#include "cli/host.h"
#include "cli/output.h"
#include "cli/setup/setup.h"
#include "kernel/os/child.h"
#include "kernel/os/durable.h"

/* A model on a laptop can take minutes over one answer. */
constexpr unsigned PATIENT_TIMEOUT_MS = 600'000;
constexpr size_t INSTALL_LOG_BYTES = 2048;

void setup_add(setup_plan *plan, algal_arena *arena, const algal_json *entry)
{
    algal_str name = json_str(JSON_GET(entry, "kind"));
    algal_str url = json_str(JSON_GET(entry, "baseUrl"));
    if (url.ptr) {
        const provider *known = provider_at(url);
        name = known ? str_of(known->name) : str_of(url_is_loopback(url) ? "local" : "endpoint");
        entry = JSON_WITH(arena, entry, MEMBER("timeoutMs", PATIENT_TIMEOUT_MS));
    }
    PUSH(arena, plan, (algal_member){name, entry});
}

/* ---- Coding agents ---- */

static const char *adapters_folder(const cli *app)
{
    return path_join(app->arena, app->home, "agents");
}

const char *setup_find_agent(const cli *app, const coding_preset *preset)
{
    const char *name = preset->program.argv[0];
    const char *path = child_find_program(app->arena, name);
    return path ? path
                : child_find_program(app->arena, str_format(app->arena, "%s/bin/%s", adapters_folder(app), name).ptr);
}

/* Under $ALGAL_HOME, which needs no privileges and leaves the person's own packages alone. */
static algal_status install_agent(cli *app, const coding_preset *preset, algal_error *err)
{
    const char *package = preset->program.package;
    const char *const argv[] = {"npm", "install", "--global", "--prefix", adapters_folder(app), package, nullptr};
    child_options options = {.cancel = app->cancel, .out = {.tail = INSTALL_LOG_BYTES}, .merge_streams = true};
    child_result result;
    TRY(durable_make_folder(adapters_folder(app), err));
    if (cli_can_ask())
        cli_say(stderr, STYLE_DIM, "Installing %s into %s\n", package, adapters_folder(app));
    if (child_run(&result, app->arena, &(child_command){.argv = argv}, &options, err) != ALGAL_OK) {
        error_hint(err, "%s is installed with npm, which comes with Node.js", package);
        return err->code;
    }
    if (!child_succeeded(&result))
        return FAIL_HINT(err, ALGAL_IO_FAILED, child_output_text(app->arena, result.out).ptr,
                         "npm could not install %s", package);
    return ALGAL_OK;
}

algal_status setup_add_agent(setup_plan *plan, cli *app, const coding_preset *preset, bool may_install,
                             algal_error *err)
{
    const delegate_program *program = &preset->program;
    if (may_install && program->package && !setup_find_agent(app, preset))
        TRY(install_agent(app, preset, err));
    const char *path = setup_find_agent(app, preset);
    if (!path) {
        algal_error_set(err, ALGAL_IO_FAILED, "%s is not on PATH", program->argv[0]);
        if (program->package)
            error_hint(err, "add --install, and setup gets it from the npm package %s", program->package);
        else
            error_hint(err, "install %s first", preset->title);
        return ALGAL_IO_FAILED;
    }
    PUSH(app->arena, plan, (algal_member){str_of(program->name), coding_preset_entry(app->arena, preset, path)});
    const algal_json *judge = coding_preset_judge_entry(app->arena, preset, path);
    if (judge)
        PUSH(app->arena, plan, (algal_member){str_format(app->arena, "%s-judge", program->name), judge});
    return ALGAL_OK;
}

/* ---- The host file ---- */

algal_status setup_read_host(const algal_json **out, cli *app, algal_error *err)
{
    const char *path = cli_host_path(app);
    *out = nullptr;
    if (!file_exists(path))
        return ALGAL_OK;
    if (json_read_file(out, app->arena, path, CLI_MAX_CONFIG_BYTES, err) != ALGAL_OK) {
        error_hint(err, "fix or remove the file, then run `algal setup` again");
        return err->code;
    }
    if (!json_is(JSON_GET(*out, "executors"), ALGAL_JSON_OBJECT))
        return FAIL_HINT(err, ALGAL_PARSE_FAILED, "fix or remove it, then run `algal setup` again",
                         "%s is not a host file", path);
    return ALGAL_OK;
}

static algal_status choose_default(algal_str *out, cli *app, const algal_json *before, setup_plan plan,
                                   algal_error *err)
{
    host_entry_list added = {};
    EACH (member, plan)
        TRY_AT(host_entry_add(&added, app->arena, app->home, member->key, member->value, err), err, "%.*s",
               STR_ARG(member->key));

    const algal_json *others = JSON_GET(before, "executors");
    *out = json_str(JSON_GET(before, "defaultExecutor"));
    if (!out->ptr && json_count(others))
        *out = others->members[0].key;
    const host_entry *first = added.items;
    if (first && (!out->ptr || (first->executor.kinds & ALGAL_EFFECT_AGENT && !cli_flag(app, "keep-default"))))
        *out = first->executor.name;
    return ALGAL_OK;
}

algal_status setup_write_host(const algal_json **out, cli *app, const algal_json *before, setup_plan plan,
                              algal_error *err)
{
    algal_arena *arena = app->arena;
    algal_str chosen;
    TRY(choose_default(&chosen, app, before, plan, err));
    const algal_json *executors = JSON_GET(before, "executors");
    EACH (member, plan)
        executors = JSON_WITH(arena, executors, MEMBER_AT(member->key, member->value));
    *out = JSON_WITH(arena, before, MEMBER("contract", "algal.host.v1"), MEMBER("defaultExecutor", chosen),
                     MEMBER("executors", executors));

    const char *path = cli_host_path(app);
    host_entry_list all = {};
    TRY_AT(host_file_add(&all, arena, app->home, json_without(arena, *out, STR("$schema")), err), err, "%s", path);
    /* The file may be a link into the person's dotfiles. */
    if (before)
        TRY(path_resolve(&path, arena, path, err));
    return durable_replace(path, STR_JOIN(arena, json_pretty(arena, *out), STR("\n")), err);
}
