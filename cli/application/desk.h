/* What the subcommands of `application` share: a session on the user's store, and the files that they read. */
#pragma once

#include "cli/cli.h"
#include "kernel/application/application.h"

typedef struct desk {
    cli *app;
    algal_host host;
    const char *file; /* the input, which paths in a definition are relative to */
    application session;
} desk;

/* With `runs_episodes` the host has executors too. */
[[nodiscard]] algal_status desk_open(desk **out, cli *app, bool runs_episodes, algal_error *err);
/* Reads the file that is operand `index`. */
[[nodiscard]] algal_status desk_read(const algal_json **out, desk *self, size_t index, algal_error *err);
/* An operand as JSON text. */
const algal_json *desk_word(const desk *self, size_t index);

typedef void desk_view(const cli *app, const algal_json *result);

/* Ends the session and prints its result, for people through `view` unless that is nullptr. */
[[nodiscard]] algal_status desk_close(desk *self, const algal_json *result, desk_view *view, algal_error *err);

desk_view view_status;
desk_view view_commit;
desk_view view_proposal;
desk_view view_dispatches;
desk_view view_requests;
