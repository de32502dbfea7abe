/*
 * Libraries that are loaded on first use, because linking them would slow every start:
 *
 *     #define PQ_FUNCTIONS(X) X(PQconnectdb) X(PQfinish)
 *     DYNAMIC_LIBRARY(pq, PQ_FUNCTIONS, .file = "libpq.so.5", .package = "libpq5");
 *
 *     TRY(dynamic_load(&pq_library, err));
 *     pq.PQfinish(pq.PQconnectdb(url));
 */
#pragma once

#include "kernel/base/error.h"

typedef struct dynamic_library {
    const char *file;
    const char *package; /* what to install when the file is missing */
    void (*start)(void); /* optional; runs once, before any other use */
    const char *const *names;
    void *functions; /* a pointer for each name */
    _Atomic bool loaded;
} dynamic_library;

#define DYNAMIC_POINTER(name) typeof(name) *name;
#define DYNAMIC_NAME(name) #name,

/* Defines `table`, which holds the functions with their declared types, and `table_library`. */
#define DYNAMIC_LIBRARY(table, FUNCTIONS, ...)                                                                         \
    static struct {                                                                                                    \
        FUNCTIONS(DYNAMIC_POINTER)                                                                                     \
    } table;                                                                                                           \
    static dynamic_library table##_library = {                                                                         \
        .names = (const char *const[]){FUNCTIONS(DYNAMIC_NAME) nullptr}, .functions = &table, __VA_ARGS__}

/* Safe from any thread, and nearly free once it has succeeded. */
[[nodiscard]] algal_status dynamic_load(dynamic_library *library, algal_error *err);
