#include "cli/application/run.h"

#include "cli/application/desk.h"
#include "cli/host.h"

constexpr uint64_t MAX_DISPATCHES = 32;

algal_status application_create(cli *app, algal_error *err)
{
    desk *self;
    const algal_json *input;
    TRY(desk_open(&self, app, false, err));
    TRY(desk_read(&input, self, 0, err));
    bool is_command = JSON_GET(input, "operation");
    if (is_command && !json_is_str(JSON_GET(input, "kind"), STR("create")))
        return FAIL(err, ALGAL_PARSE_FAILED, "a command of another kind than create goes to `application commit`");
    return desk_close(self, (is_command ? app_commit : app_define)(&self->session, input), view_commit, err);
}

algal_status application_observe(cli *app, algal_error *err)
{
    desk *self;
    const algal_json *input;
    TRY(desk_open(&self, app, false, err));
    TRY(desk_read(&input, self, app->operands.count - 1, err));
    if (app->operands.count == 1)
        return desk_close(self, app_observe(&self->session, input), nullptr, err);
    return desk_close(self, app_report(&self->session, desk_word(self, 0), input, cli_flag(app, "replace")),
                      view_commit, err);
}

algal_status application_propose(cli *app, algal_error *err)
{
    desk *self;
    const algal_json *definition;
    TRY(desk_open(&self, app, false, err));
    TRY(desk_read(&definition, self, 0, err));
    const algal_json *result = app_propose(&self->session, definition, !cli_flag(app, "dry-run"));
    app->negative = json_is_str(JSON_GET(result, "outcome"), STR("rejected"));
    return desk_close(self, result, view_proposal, err);
}

algal_status application_migrate(cli *app, algal_error *err)
{
    desk *self;
    const algal_json *definition;
    const program *converter;
    TRY(desk_open(&self, app, false, err));
    TRY(desk_read(&definition, self, 0, err));
    TRY(cli_load_program(&converter, app, &self->host, cli_operand(app, 1), err));
    return desk_close(self, app_migrate(&self->session, definition, converter), view_commit, err);
}

algal_status application_start(cli *app, algal_error *err)
{
    desk *self;
    const algal_json *inputs;
    TRY(desk_open(&self, app, false, err));
    TRY(cli_load_args(&inputs, app, err));
    const algal_json *key = JSON(app->arena, cli_value(app, "key"));
    return desk_close(self, app_start(&self->session, desk_word(self, 0), desk_word(self, 1), inputs, key), view_commit,
                      err);
}

algal_status application_investigate(cli *app, algal_error *err)
{
    desk *self;
    TRY(desk_open(&self, app, false, err));
    return desk_close(self, app_investigate(&self->session, desk_word(self, 0), desk_word(self, 1)), view_requests,
                      err);
}

algal_status application_status(cli *app, algal_error *err)
{
    desk *self;
    TRY(desk_open(&self, app, false, err));
    return desk_close(self, app_status(&self->session, desk_word(self, 0)), view_status, err);
}

algal_status application_dispatch(cli *app, algal_error *err)
{
    desk *self;
    uint64_t max = MAX_DISPATCHES;
    TRY(cli_number(&max, app, "max", 1, MAX_DISPATCHES, err));
    TRY(desk_open(&self, app, true, err));
    return desk_close(self, app_dispatch(&self->session, desk_word(self, 0), max), view_dispatches, err);
}

algal_status application_reconcile(cli *app, algal_error *err)
{
    desk *self;
    TRY(desk_open(&self, app, true, err));
    return desk_close(self, app_reconcile(&self->session, desk_word(self, 0), desk_word(self, 1)), view_dispatches,
                      err);
}

algal_status application_put(cli *app, algal_error *err)
{
    desk *self;
    const algal_json *value;
    TRY(desk_open(&self, app, false, err));
    TRY(cli_load_value(&value, app, cli_operand(app, 0), err));
    return desk_close(self, app_store(&self->session, value), nullptr, err);
}

algal_status application_query(cli *app, algal_error *err)
{
    desk *self;
    TRY(desk_open(&self, app, false, err));
    return desk_close(self, app_query(&self->session, desk_word(self, 0), desk_word(self, 1)), nullptr, err);
}

algal_status application_operation(cli *app, algal_error *err)
{
    static const struct {
        const char *name;
        app_operation *call;
    } operations[] = {
        {"changed", app_changed},
        {"compact", app_compact},
        {"inspect", app_inspect},
        {"pending", app_pending},
        {"scope", app_scope},
        {"snapshot", app_snapshot},
        {"commit", app_commit},
        {"publish", app_publish},
        {"schedule", app_schedule},
        {"execute", app_execute},
        {"evaluate", app_evaluate},
        {"verify-evaluation", app_verify_evaluation},
        {"admit-activation", app_admit_activation},
        {"compatible", app_compatible},
        {"migrate-memory", app_migrate_memory},
    };
    desk *self;
    TRY(desk_open(&self, app, false, err));
    const algal_json *input = desk_word(self, 0);
    if (strcmp(app->command->operands, "FILE") == 0)
        TRY(desk_read(&input, self, 0, err));
    for (size_t i = 0; i < COUNT_OF(operations); i++)
        if (strcmp(operations[i].name, app->command->name) == 0)
            return desk_close(self, operations[i].call(&self->session, input), nullptr, err);
    return FAIL(err, ALGAL_INTERNAL, "no operation is named %s", app->command->name);
}
