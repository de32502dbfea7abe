/* Every executor flag is turned into a host entry, so that a flag and a host file mean exactly the same. */
#pragma once

#include "adapters/host/host_file.h"
#include "cli/cli.h"

/* What one flag stands for. The function that makes it is a row of the table in executors.c. */
typedef struct flag_entry {
    const algal_json *entry; /* as a host file would have it */
    algal_str name;          /* used when flags are combined; a lone flag's executor is `default` */
    bool always_named;       /* the name is used even so */
} flag_entry;

typedef algal_status flag_reader(flag_entry *out, cli *app, const char *value, algal_error *err);

/* `out->entry` is nullptr for an option that is not by itself an executor. */
[[nodiscard]] algal_status cli_flag_entry(flag_entry *out, cli *app, const cli_given *given, algal_error *err);
/* What the executor flags name, in the order given; with none, what $ALGAL_HOME/host.json has. */
[[nodiscard]] algal_status cli_host_entries(host_entry_list *out, cli *app, algal_error *err);
/* $ALGAL_HOME/host.json. */
const char *cli_host_path(const cli *app);

/* The bundle transports of --transports. */
[[nodiscard]] algal_status cli_add_transports(algal_host *host, cli *app, algal_error *err);
