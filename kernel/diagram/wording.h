/* What a picture says, and in which colours, whatever its format. The text is not yet escaped for any. */
#pragma once

#include "kernel/diagram/diagram.h"

typedef struct diagram_look {
    const char *name;
    const char *fill;
    const char *stroke;
} diagram_look;

typedef enum line_style : uint8_t { LINE_TITLE, LINE_KIND, LINE_TEXT, LINE_STATUS } line_style;

typedef struct diagram_line {
    algal_str text; /* short, and free of control characters */
    line_style style;
} diagram_line;

typedef LIST(diagram_line) diagram_lines;

diagram_category diagram_category_of(cell_kind kind);
diagram_look diagram_category_look(diagram_category category);
/* Its category's, unless a receipt says that it did not commit. */
diagram_look diagram_node_look(const diagram *picture, const diagram_node *drawn);

str_list diagram_cell_details(algal_arena *arena, const cell *described);
algal_str diagram_edge_condition(algal_arena *arena, const edge *described);

diagram_lines diagram_heading(algal_arena *arena, const diagram *picture);
diagram_lines diagram_node_lines(algal_arena *arena, const diagram *picture, const diagram_node *drawn);
diagram_lines diagram_edge_lines(algal_arena *arena, const diagram *picture, const diagram_edge *drawn);
