#include "cli/application/desk.h"

#include "cli/host.h"
#include "cli/output.h"
#include "kernel/os/file.h"

static algal_status load_program(const program **out, void *context, algal_str path, algal_error *err)
{
    desk *self = context;
    algal_arena *arena = self->app->arena;
    return cli_load_program(out, self->app, &self->host,
                            path_join(arena, path_parent(arena, self->file), str_cstr(arena, path)), err);
}

algal_status desk_open(desk **out, cli *app, bool runs_episodes, algal_error *err)
{
    desk *self = NEW(app->arena, desk);
    *self = (desk){app, .session = {app->arena, &self->host, .loader = {load_program, self}, .err = err}};
    TRY(runs_episodes ? cli_host_for_running(&self->host, app, err) : cli_host_for_replay(&self->host, app, err));
    if (cli_value(app, "policy"))
        TRY(json_read_config(&self->session.policy, app->arena, cli_value(app, "policy"), CLI_MAX_CONFIG_BYTES, err));
    app_begin(&self->session);
    *out = self;
    return self->session.status;
}

algal_status desk_read(const algal_json **out, desk *self, size_t index, algal_error *err)
{
    self->file = cli_operand(self->app, index);
    return json_read_config(out, self->app->arena, self->file, CLI_MAX_CONFIG_BYTES, err);
}

const algal_json *desk_word(const desk *self, size_t index)
{
    return JSON(self->app->arena, cli_operand(self->app, index));
}

algal_status desk_close(desk *self, const algal_json *result, desk_view *view, algal_error *err)
{
    algal_status status = app_finish(&self->session);
    if (status != ALGAL_OK) {
        if (self->file && status != ALGAL_IO_FAILED)
            error_at(err, "%s", file_label(self->file));
        return status;
    }
    if (!view || !self->app->for_people)
        return cli_print(self->app, result, err);
    view(self->app, result);
    return ALGAL_OK;
}
