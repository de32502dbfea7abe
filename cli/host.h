/* Building the host from flags and $ALGAL_HOME, and reading the files that commands share. */
#pragma once

#include "cli/cli.h"
#include "kernel/manifest/bundle.h"
#include "kernel/store/store.h"

constexpr size_t CLI_MAX_CONFIG_BYTES = 1'048'576;

/* --modules, --transports and --tools. */
extern const cli_option cli_load_options[];
/* Who answers cells, and how: the executor flags, --cache-effects, --jobs and --timeout. */
extern const cli_option cli_executor_options[];
/* --args. */
extern const cli_option cli_args_options[];

/* A host that can admit and replay: the store, modules, transports and tools. */
[[nodiscard]] algal_status cli_host_for_replay(algal_host *out, cli *app, algal_error *err);
/* A host that can run: also the executors, the person at the terminal, progress on stderr and cancellation. */
[[nodiscard]] algal_status cli_host_for_running(algal_host *out, cli *app, algal_error *err);

/* Reads a manifest or `.algal` source file. The children that it brings are added to the host's modules. */
[[nodiscard]] algal_status cli_load_manifest(const algal_manifest **out, cli *app, algal_host *host, const char *path,
                                             algal_error *err);
/* The same, and admits it. */
[[nodiscard]] algal_status cli_load_program(const program **out, cli *app, algal_host *host, const char *path,
                                            algal_error *err);
/* Adds every organism in a folder to the host's modules, and gives their files' names. */
[[nodiscard]] algal_status cli_load_folder(str_list *names, manifest_list *manifests, cli *app, algal_host *host,
                                           const char *folder, algal_error *err);
void cli_add_module(cli *app, algal_host *host, const algal_manifest *module);
/* `name` is a whole digest, or the start of exactly one in that space of the store. */
[[nodiscard]] algal_status cli_find_digest(algal_digest *out, cli *app, store_space space, const char *name,
                                           algal_error *err);
/* `name` is a file, or the digest of a stored receipt or a unique start of one. */
[[nodiscard]] algal_status cli_load_receipt(algal_receipt *out, cli *app, const char *name, algal_error *err);
/* The same, for a file that may be something other than a receipt. */
[[nodiscard]] algal_status cli_load_document(const algal_json **out, cli *app, const char *name, algal_error *err);
/* The manifest in the file `path`, or with none the stored one that the receipt names. */
[[nodiscard]] algal_status cli_load_manifest_of(const algal_manifest **out, cli *app, algal_host *host,
                                                const algal_receipt *receipt, const char *path, algal_error *err);
/* A JSON file whose value would fit in a port. */
[[nodiscard]] algal_status cli_load_value(const algal_json **out, cli *app, const char *path, algal_error *err);
[[nodiscard]] algal_status cli_load_bundle(bundle *out, cli *app, const char *path, algal_error *err);
/* What --args names; `{}` without it. */
[[nodiscard]] algal_status cli_load_args(const algal_json **out, cli *app, algal_error *err);

typedef LIST(algal_executor) executor_list;
typedef LIST(algal_tool) tool_list;

/* cli_host_for_running, with these executors in place of those that the flags name. */
[[nodiscard]] algal_status cli_host_with(algal_host *out, cli *app, executor_list executors, algal_error *err);
/* Adds what the executor flags name, in the order given; with none, what $ALGAL_HOME/host.json has. */
[[nodiscard]] algal_status cli_add_executors(executor_list *executors, cli *app, algal_error *err);
/* Adds the tools of --tools; without it, those of $ALGAL_HOME/tools.json. */
[[nodiscard]] algal_status cli_add_tools(tool_list *tools, cli *app, algal_error *err);

/* To end a suggested command with, so that it runs on this command's store, tools and executors. */
const char *cli_same_host(const cli *app);
