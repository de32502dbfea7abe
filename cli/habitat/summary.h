/* A foundry's, search's or bench's report, or a population, as tables that a terminal and a page both show. */
#pragma once

#include "cli/output.h"

typedef struct summary_table {
    const char *heading;
    cli_table table;
} summary_table;

typedef struct summary {
    algal_str title;
    algal_str conclusion;
    algal_str status; /* `passed` or `failed`; may be absent */
    LIST(summary_table) tables;
} summary;

/* The report's outline must have been checked. */
summary summary_of(algal_arena *arena, const algal_json *report);
void summary_print(summary shown);
