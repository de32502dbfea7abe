/* Text as the index sees it: passages, their words, and the vector that the local embedder makes of those. */
#pragma once

#include "kernel/base/table.h"

constexpr size_t PASSAGE_MAX_BYTES = 2048;
constexpr size_t LOCAL_DIMENSION = 384;

/* Slices of `text`, cut between paragraphs where possible, then between lines, then words. None is blank. */
str_list passages_of(algal_arena *arena, algal_str text);

/*
 * Runs of letters and digits, with case folded. In a script that puts no spaces between words, each character is a
 * word, and so is each pair of neighbours.
 */
str_list words_of(algal_arena *arena, algal_str text);
/* FNV-1a. */
uint64_t hash_bytes(algal_str bytes);
/* Fills LOCAL_DIMENSION elements: hashed counts of the words' three-byte windows, scaled to length 1. */
void embed_words(float *out, str_list words);

/* The distinct words of a query. */
typedef struct vocabulary {
    str_list words;
    table places;
} vocabulary;

vocabulary vocabulary_of(algal_arena *arena, algal_str text);
/* How many of them occur in `text`. */
size_t vocabulary_count(const vocabulary *wanted, algal_str text);
/* At most 160 bytes of `text` on one line, from where it has the most of those words. */
algal_str vocabulary_snippet(algal_arena *arena, const vocabulary *wanted, algal_str text);
