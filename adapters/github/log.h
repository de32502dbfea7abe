/* Text that a pull request's author or code wrote: making it inert, and finding the part of a log that says why. */
#pragma once

#include "kernel/base/buffer.h"

/* Without escape sequences, controls or direction overrides, and at most `max_bytes`. Lines and tabs stay. */
algal_str log_clean(algal_arena *arena, algal_str text, size_t max_bytes);
/* The same on one line. */
algal_str log_clean_line(algal_arena *arena, algal_str text, size_t max_bytes);

/* Reads the log of an Actions job piece by piece, in constant memory. */
typedef struct log_sieve {
    buffer line;   /* not yet ended */
    buffer recent; /* the last lines of the step in hand */
    buffer clues;  /* lines of that step that look like errors, and have left `recent` */
    buffer found;  /* both of those, as they were at the runner's last error */
    bool finished; /* the step that failed is over, and the rest need not be read */
} log_sieve;

log_sieve log_sieve_start(algal_arena *arena);
void log_sieve_add(log_sieve *sieve, algal_str bytes);
/* A few kilobytes at most. */
algal_str log_sieve_finish(log_sieve *sieve);
