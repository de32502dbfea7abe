#include "cli/habitat/goals.h"

#include "kernel/os/file.h"

const cli_option cli_goals_options[] = {
    {.name = "goals", .value = "FILE", .help = "the goals and their cases (default: four built-in ones)"},
    {},
};

algal_status workshop_read_goals(civilization *out, workshop *self, algal_error *err)
{
    const char *path = cli_value(self->app, "goals");
    self->config = JSON_NULL;
    if (!path)
        return civilization_read(out, &self->lab, nullptr, err);
    TRY(json_read_config(&self->config, self->app->arena, path, GOALS_MAX_BYTES, err));
    TRY_AT(civilization_read(out, &self->lab, self->config, err), err, "%s", file_label(path));
    return ALGAL_OK;
}

const algal_json *population_verification(algal_arena *arena, const algal_json *population)
{
    return JSON_OBJECT(arena, MEMBER("ok", (bool)true), MEMBER("population", algal_json_digest(population)),
                       MEMBER("members", json_count(JSON_GET(population, "members"))));
}
