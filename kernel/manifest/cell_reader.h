/* What the parts of the manifest parser share. The order of their checks is part of the format: the first one wins. */
#pragma once

#include "kernel/manifest/manifest.h"
#include "kernel/manifest/ports.h"

/* A cell on its way from JSON to a struct. */
typedef struct cell_reader {
    algal_arena *arena;
    json_cursor at;
    cell *cell;
    const algal_json *normal; /* starts as the cell as written */
} cell_reader;

/* Gives the cell's normal form. */
const algal_json *read_cell(cell *out, algal_arena *arena, json_cursor at);

/* Agent, classifier and gate cells share one set of members. */
void read_agent_cell(cell_reader *reader);
void read_decide_cell(cell_reader *reader);
void read_recall_cell(cell_reader *reader);
void read_questions(json_cursor at);

void read_cell_inputs(cell_reader *reader);
void read_cell_output(cell_reader *reader);
/* Reads `budget`, which may have the keys given. */
#define READ_CELL_BUDGET(reader, ...) read_cell_budget((reader), (const char *const[]){__VA_ARGS__, nullptr})
void read_cell_budget(cell_reader *reader, const char *const *allowed);

/* Checks an expression whose free names are those of `ports`. A failure reads "`what` program: RECORD". */
const algal_json *read_program(algal_arena *arena, json_cursor at, algal_ports ports, const char *what);
/* Whether the `contract` of the envelope is `algal.expr.v1`. */
bool is_expression_envelope(json_cursor at);
