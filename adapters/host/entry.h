/*
 * How a person admits an executor: an entry such as `{"kind":"openai","baseUrl":...}`, from a host file or made from a
 * flag. Each kind is one `executor_kind`, listed in the table of host_file.c.
 */
#pragma once

#include "kernel/json/reader.h"

constexpr uint64_t ENTRY_DEFAULT_TIMEOUT_MS = 120'000;

/* What an entry is read with. */
typedef struct entry_source {
    algal_arena *arena; /* lives as long as the executor; what is deferred on it runs when the program ends */
    const char *home;   /* $ALGAL_HOME */
    json_cursor at;     /* the entry; failures are recorded through it */
} entry_source;

typedef struct executor_kind {
    const char *name;
    /*
     * Reads the entry (its keys include `kind`) into `out`, whose name is already set. It starts and reaches nothing.
     * Gives the entry with every default spelled out, whose digest goes into receipts; or nullptr to record none.
     */
    const algal_json *(*read)(algal_executor *out, const entry_source *source);
    /*
     * For `algal doctor`, optional: tries the executor without side effects, and says in a few words what it found.
     * On failure the error's hint is the remedy. `call` has an arena, a host with its cancel token, and a timeout.
     */
    algal_status (*check)(algal_str *out, void *context, const algal_call *call, algal_error *err);
    bool cacheable; /* answers may be cached under the configuration's digest */
} executor_kind;

/* Members that several kinds have. */

/* 1 to 64 non-empty strings, as a list that ends with nullptr. */
const char *const *entry_read_argv(algal_arena *arena, json_cursor at);
/* An absolute path to a folder that exists. Missing or null gives nullptr. */
const char *entry_read_folder(algal_arena *arena, json_cursor at);
/* A model's, account's or program's name or path, with no control characters. */
algal_str entry_read_name(json_cursor at, size_t max_bytes);
/* The same, but missing or null gives the absent view. */
algal_str entry_read_optional_name(json_cursor at, size_t max_bytes);
int64_t entry_read_timeout(json_cursor at);

/* The value, or JSON null if it is missing: how a configuration spells out an optional member. */
const algal_json *entry_or_null(json_cursor at);
/* The shorter of an entry's own limit and the call's. Either may be ALGAL_NO_TIMEOUT. */
int64_t entry_timeout(int64_t own_ms, const algal_call *call);
