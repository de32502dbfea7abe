/*
 * Every row gets its exact cosine. Its signature then bounds its share of the query's words from above, so that only a
 * row that might be among the best has its text read.
 */
#include "kernel/memory/index_files.h"

#include <math.h>

constexpr double COSINE_WEIGHT = 0.65;
constexpr double OVERLAP_WEIGHT = 0.35;

typedef struct finalist {
    double score;
    uint64_t rank;
    const source_entry *source;
    size_t seq;
} finalist;

typedef struct search {
    catalogue index;
    vocabulary words;
    const double *vector;
    double norm;
    finalist *best; /* in order */
    size_t found;
    size_t k;
} search;

/* What is known of a segment's rows without reading their text. */
typedef struct estimates {
    double *dots;
    uint32_t *most_words;
} estimates;

/* ---- Whole columns ---- */

static void add_products(double *restrict sums, const float *restrict column, double factor, size_t stride)
{
    for (size_t first = 0; first < stride; first += LANES)
        for (size_t lane = 0; lane < LANES; lane++)
            sums[first + lane] += factor * column[first + lane];
}

static void add_maybes(uint32_t *restrict counts, const segment *part, uint64_t hash)
{
    static_assert(SIGNATURE_PROBES == 2);
    size_t a = signature_bit(hash, 0);
    size_t b = signature_bit(hash, 1);
    const uint64_t *first = part->signatures + (a / 64 * part->stride);
    const uint64_t *second = part->signatures + (b / 64 * part->stride);
    for (size_t row = 0; row < part->stride; row++)
        counts[row] += (uint32_t)((first[row] >> (a % 64)) & (second[row] >> (b % 64)) & 1);
}

static estimates estimate(algal_arena *arena, const search *self, const segment *part)
{
    estimates known = {NEW_ARRAY(arena, double, part->stride), NEW_ARRAY(arena, uint32_t, part->stride)};
    /* Adding zero changes no sum. */
    for (size_t i = 0; i < self->index.dimension; i++)
        if (self->vector[i] != 0)
            add_products(known.dots, part->elements + (i * part->stride), self->vector[i], part->stride);
    EACH (word, self->words.words)
        add_maybes(known.most_words, part, hash_bytes(*word));
    return known;
}

/* ---- Ranking ---- */

static double score_of(const search *self, double cosine, size_t words)
{
    double overlap = words ? (double)words / (double)self->words.words.count : 0;
    return (COSINE_WEIGHT * cosine) + (OVERLAP_WEIGHT * overlap);
}

static bool beats(const finalist *a, const finalist *b)
{
    return a->score > b->score || (a->score == b->score && a->rank < b->rank);
}

static bool qualifies(const search *self, const finalist *row)
{
    return self->found < self->k || beats(row, &self->best[self->k - 1]);
}

static void consider(search *self, const source_entry *source, size_t seq, const estimates *known)
{
    const segment *part = &self->index.segments.items[source->segment];
    size_t at = source->first_row + seq;
    double cosine = known->dots[at] / (self->norm * part->norms[at]);
    cosine = isfinite(cosine) ? cosine : 0;
    finalist row = {score_of(self, cosine, known->most_words[at]), part->ranks[at], source, seq};
    if (!qualifies(self, &row))
        return;
    if (known->most_words[at])
        row.score = score_of(self, cosine, vocabulary_count(&self->words, segment_text(part, at)));
    if (!qualifies(self, &row))
        return;
    self->found += self->found < self->k;
    size_t place = self->found - 1;
    for (; place > 0 && beats(&row, &self->best[place - 1]); place--)
        self->best[place] = self->best[place - 1];
    self->best[place] = row;
}

static algal_status embed_query(search *self, algal_arena *arena, embedder model, algal_str query, algal_error *err)
{
    vectors got;
    if (model.embed) {
        TRY(model.embed(&got, model.context, arena, (str_list){&query, 1, 1}, err));
    } else {
        float local[LOCAL_DIMENSION];
        double *widened = NEW_ARRAY(arena, double, LOCAL_DIMENSION);
        embed_words(local, words_of(arena, query));
        for (size_t i = 0; i < LOCAL_DIMENSION; i++)
            widened[i] = local[i];
        got = (vectors){widened, LOCAL_DIMENSION};
    }
    if (got.dimension != self->index.dimension)
        return FAIL(err, ALGAL_EFFECT_UNPARSEABLE, "the model gave %zu dimensions, and the index has %zu",
                    got.dimension, self->index.dimension);
    double squares = 0;
    for (size_t i = 0; i < got.dimension; i++)
        squares += got.values[i] * got.values[i];
    self->vector = got.values;
    self->norm = sqrt(squares);
    return ALGAL_OK;
}

algal_status index_search(hit_list *out, algal_arena *arena, const char *folder, embedder model, algal_str query,
                          size_t k, algal_error *err)
{
    SCOPED_ARENA(scratch);
    search self = {.words = vocabulary_of(&scratch, query), .best = NEW_ARRAY(&scratch, finalist, k), .k = k};
    *out = (hit_list){};
    TRY(catalogue_open(&self.index, &scratch, folder, err));
    if (self.index.segments.count == 0)
        return ALGAL_OK;
    TRY(embed_query(&self, &scratch, model, query, err));

    estimates *known = NEW_ARRAY(&scratch, estimates, self.index.segments.count);
    for (size_t i = 0; i < self.index.segments.count; i++)
        known[i] = estimate(&scratch, &self, &self.index.segments.items[i]);
    EACH (source, self.index.sources)
        for (size_t seq = 0; seq < source->rows; seq++)
            consider(&self, source, seq, &known[source->segment]);

    for (const finalist *row = self.best; row < self.best + self.found; row++) {
        algal_str label = str_copy(arena, catalogue_label(&self.index, row->source));
        algal_str text =
            segment_text(&self.index.segments.items[row->source->segment], row->source->first_row + row->seq);
        PUSH(arena, out, {chunk_id(model.model, label, row->seq), label, row->seq, row->score, str_copy(arena, text)});
    }
    return ALGAL_OK;
}
