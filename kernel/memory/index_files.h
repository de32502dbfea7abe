/*
 * The index on disk, in the machine's byte order: segments, which never change, and a catalogue that says which of
 * their rows belong to which source. A segment is stored by column, so that a search reads only the elements that its
 * query has, and adds up many rows at once with each row's sum still in element order.
 */
#pragma once

#include "kernel/memory/index.h"
#include "kernel/memory/words.h"

/* Columns are padded to a multiple of this many rows. */
constexpr size_t LANES = 16;
/* A row's words, as a Bloom filter. */
constexpr size_t SIGNATURE_WORDS = 32;
constexpr size_t SIGNATURE_PROBES = 2;

typedef struct segment_entry {
    char name[24];
    uint64_t rows;
} segment_entry;

typedef struct segment {
    segment_entry entry;
    size_t stride; /* the length of a column */
    const double *norms;
    const uint64_t *ranks; /* the start of each row's id, which breaks ties */
    const uint64_t *signatures;
    const uint32_t *text_ends;
    const float *elements;
    algal_str texts;
} segment;

/* A source's passages are consecutive rows of one segment. */
typedef struct source_entry {
    uint64_t stamp;
    uint32_t segment;
    uint32_t first_row;
    uint32_t rows;
    uint32_t label_end;
} source_entry;

typedef struct catalogue {
    size_t dimension;
    LIST(segment) segments;
    struct {
        const source_entry *items;
        size_t count;
    } sources;
    algal_str labels;
} catalogue;

/* A row on its way into a segment. */
typedef struct index_row {
    algal_str text;
    uint64_t rank;
    float *vector; /* nullptr until it is embedded */
    uint64_t signature[SIGNATURE_WORDS];
} index_row;

typedef LIST(index_row) row_list;

/* Maps the files until the arena is freed. A folder with no catalogue gives an empty one. */
[[nodiscard]] algal_status catalogue_open(catalogue *out, algal_arena *arena, const char *folder, algal_error *err);
/* Replaces the catalogue, and removes the files that it does not name. */
[[nodiscard]] algal_status catalogue_save(const char *folder, const catalogue *contents, algal_error *err);
algal_str catalogue_label(const catalogue *contents, const source_entry *source);

[[nodiscard]] algal_status segment_save(segment_entry *out, const char *folder, row_list rows, size_t dimension,
                                        algal_error *err);
algal_str segment_text(const segment *part, size_t row);

algal_digest chunk_id(algal_str model, algal_str label, size_t seq);
/* One of the bits that a word with this hash sets in a signature. */
static inline size_t signature_bit(uint64_t hash, size_t probe)
{
    return ((hash * 0x9e3779b97f4a7c15) >> (48 - (16 * probe))) % (SIGNATURE_WORDS * 64);
}
