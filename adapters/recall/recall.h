/* A store's index with its embedder: what `algal index`, `algal search` and the recall executor all work on. */
#pragma once

#include "adapters/host/entry.h"
#include "adapters/models/service.h"
#include "kernel/memory/index.h"

typedef struct recall_index {
    algal_str spec; /* `local`, `gateway` or `gateway:MODEL` */
    const char *folder;
    service remote; /* only its `model` is set for the local embedder */
} recall_index;

/* Reads a `{kind:"recall",dir,embedder?,baseUrl?,credentialEnv?}` entry. */
recall_index recall_read(const entry_source *source);
/* `call` gives the timeout of each request and the host's cancel token. */
embedder recall_embedder(const recall_index *index, const algal_call *call);

extern const executor_kind recall_kind;

/* The folder that holds the indexes of the store at `dir`, one for each embedder. */
const char *recall_root(algal_arena *arena, const char *home, algal_str dir);
