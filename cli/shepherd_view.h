/* A shepherd as a person at a terminal sees it: a table that follows the checks, and then the verdict. */
#pragma once

#include "cli/cli.h"
#include "repair/shepherd/shepherd.h"

/* The report for a program, and otherwise the view for people. */
[[nodiscard]] algal_status cli_print_shepherd(cli *app, const shepherd_report *report, algal_error *err);

/* The lines at the bottom of the terminal that are drawn again after each poll. Start with zeroes. */
typedef struct live_table {
    size_t lines;
} live_table;

void live_table_draw(void *table, const shepherd_report *report);
void live_table_erase(live_table *table);
