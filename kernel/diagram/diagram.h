/* Pictures of an organism: one node for each cell and one arrow for each edge, with what a receipt recorded of them. */
#pragma once

#include "kernel/lang/lang.h"

/* Only the manifest is required. */
typedef struct diagram_request {
    const algal_manifest *manifest;
    const program *admitted;      /* gives the types of tools' and children's ports */
    const source_project *source; /* gives each node the text that it was written as */
    const algal_receipt *receipt; /* gives each node its status */
    algal_str focus;              /* the path of a call, an item or a round to draw instead; it needs `source` */
} diagram_request;

typedef enum diagram_category : uint8_t {
    DIAGRAM_INPUT,
    DIAGRAM_PURE,
    DIAGRAM_MODEL,
    DIAGRAM_EFFECT,
    DIAGRAM_TOOL,
    DIAGRAM_COMPOSITION,
    DIAGRAM_STATE,
} diagram_category;

typedef struct diagram_port {
    algal_str name;
    const char *type; /* nullptr when only a host knows */
} diagram_port;

typedef LIST(diagram_port) diagram_ports;

typedef struct diagram_node {
    const cell *cell;
    diagram_category category;
    algal_str label;
    str_list details;
    diagram_ports inputs;
    diagram_ports outputs;
    str_list interface_inputs;
    str_list interface_outputs;
    size_t rank;                 /* the longest path to it */
    const source_origin *origin; /* or nullptr */
    const algal_json *annotation;
    const algal_json *record; /* the receipt's, or nullptr */
} diagram_node;

typedef struct diagram_edge {
    const edge *edge;
    size_t from;
    size_t to;
    const char *type;
    algal_str condition; /* its guard or trigger in words, or absent */
} diagram_edge;

typedef struct diagram {
    diagram_request request;
    const algal_manifest *manifest; /* the one that is drawn */
    const source_unit *unit;        /* or nullptr */
    source_frames frames;           /* that lead to the focus */
    LIST(diagram_node) nodes;       /* by id */
    LIST(diagram_edge) edges;
} diagram;

/* MANIFEST_INVALID when the source, the receipt or the focus does not belong to the manifest, or it has a cycle. */
[[nodiscard]] algal_status diagram_build(diagram *out, algal_arena *arena, diagram_request request, algal_error *err);

/* `algal.diagram.v1`. */
const algal_json *diagram_json(algal_arena *arena, const diagram *picture);
algal_str diagram_mermaid(algal_arena *arena, const diagram *picture);
/* One `<svg>` element, safe to put in a page as it is. Graphviz's `dot` lays it out; without it this is IO_FAILED. */
[[nodiscard]] algal_status diagram_svg(algal_str *out, algal_arena *arena, const diagram *picture,
                                       const algal_cancel *cancel, algal_error *err);
