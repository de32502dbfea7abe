/* The flags that name an index and its embedder. */
#pragma once

#include "adapters/recall/recall.h"
#include "cli/executors.h"

#define CLI_EMBEDDER_ENDPOINT_OPTIONS                                                                                  \
    {"embedder-url", "URL", .help = "ask this OpenAI-compatible endpoint for gateway:MODEL's vectors"},                \
        {"embedder-credential-env", "VAR", .help = "the variable that holds the key for --embedder-url"}

/* --embedder, and the two above. */
extern const cli_option cli_embedder_options[];

/* For --recall. */
flag_reader cli_recall_entry;
/* The index of the command's store under --embedder. */
[[nodiscard]] algal_status cli_index(recall_index *out, embedder *model, cli *app, algal_error *err);
