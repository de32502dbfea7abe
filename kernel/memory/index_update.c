/* Sources that have not changed keep their rows where they are. The others go into new segments. */
#include "kernel/memory/index_files.h"
#include "kernel/os/file.h"

#include <unistd.h>

constexpr size_t SEGMENT_ROWS = 4096;
constexpr size_t MAX_SMALL_SEGMENTS = 8;
constexpr size_t MAX_CHUNKS = 1'048'576;
/* A hit's `seq` has 16 bits. */
constexpr size_t MAX_SOURCE_CHUNKS = 65'536;

struct index_update {
    algal_arena *arena;
    const char *folder;
    embedder model;
    catalogue old;
    table old_sources;

    size_t dimension;
    LIST(segment) segments; /* the old ones, then those written so far */
    LIST(source_entry) sources;
    buffer labels;
    index_totals totals;

    algal_arena pending_arena;
    row_list pending; /* the rows of the next segment */
};

static void free_pending(void *self)
{
    algal_arena_free(&((index_update *)self)->pending_arena);
}

index_update *index_update_begin(algal_arena *arena, const char *folder, embedder model)
{
    index_update *self = NEW(arena, index_update);
    *self = (index_update){arena, folder, model, .labels.arena = arena};
    arena_defer(arena, free_pending, self);
    SCOPED_ERROR(unreadable);
    if (catalogue_open(&self->old, arena, folder, &unreadable) != ALGAL_OK ||
        (!model.embed && self->old.dimension != LOCAL_DIMENSION))
        self->old = (catalogue){};
    self->dimension = model.embed ? self->old.dimension : LOCAL_DIMENSION;
    EACH (part, self->old.segments)
        PUSH(arena, &self->segments, *part);
    EACH (source, self->old.sources)
        table_put(&self->old_sources, arena, catalogue_label(&self->old, source), (void *)source);
    return self;
}

bool index_is_current(const index_update *self, algal_str label, uint64_t stamp)
{
    const source_entry *old = table_get(&self->old_sources, label);
    return old && stamp && old->stamp == stamp;
}

/* ---- Rows ---- */

static void add_row(index_update *self, algal_str label, size_t seq, algal_str text, float *vector)
{
    SCOPED_ARENA(scratch);
    algal_arena *arena = &self->pending_arena;
    index_row row = {str_copy(arena, text), .vector = vector};
    algal_digest id = chunk_id(self->model.model, label, seq);
    for (size_t i = 0; i < sizeof row.rank; i++)
        row.rank = (row.rank << 8) | id.bytes[i];

    str_list words = words_of(&scratch, text);
    EACH (word, words) {
        uint64_t hash = hash_bytes(*word);
        for (size_t probe = 0; probe < SIGNATURE_PROBES; probe++)
            row.signature[signature_bit(hash, probe) / 64] |= UINT64_C(1) << (signature_bit(hash, probe) % 64);
    }
    if (!vector && !self->model.embed) {
        row.vector = arena_alloc(arena, LOCAL_DIMENSION * sizeof(float));
        embed_words(row.vector, words);
    }
    PUSH(arena, &self->pending, row);
}

static float *old_vector(index_update *self, const segment *part, size_t row)
{
    float *vector = NEW_ARRAY(&self->pending_arena, float, self->dimension);
    for (size_t i = 0; i < self->dimension; i++)
        vector[i] = part->elements[(i * part->stride) + row];
    return vector;
}

static algal_status embed_pending(index_update *self, algal_error *err)
{
    SCOPED_ARENA(scratch);
    str_list texts = {};
    EACH (row, self->pending)
        if (!row->vector)
            PUSH(&scratch, &texts, row->text);
    if (texts.count == 0)
        return ALGAL_OK;
    vectors got;
    TRY(self->model.embed(&got, self->model.context, &scratch, texts, err));
    if (self->dimension && got.dimension != self->dimension)
        return FAIL(err, ALGAL_EFFECT_UNPARSEABLE, "the model gave %zu dimensions, and the index in %s has %zu",
                    got.dimension, self->folder, self->dimension);
    self->dimension = got.dimension;
    EACH (row, self->pending) {
        if (row->vector)
            continue;
        row->vector = NEW_ARRAY(&self->pending_arena, float, got.dimension);
        for (size_t i = 0; i < got.dimension; i++)
            row->vector[i] = (float)*got.values++;
    }
    return ALGAL_OK;
}

static algal_status flush(index_update *self, size_t from_rows, algal_error *err)
{
    if (self->pending.count < from_rows)
        return ALGAL_OK;
    segment written = {};
    TRY(embed_pending(self, err));
    TRY(segment_save(&written.entry, self->folder, self->pending, self->dimension, err));
    PUSH(self->arena, &self->segments, written);
    free_pending(self);
    self->pending = (row_list){};
    return ALGAL_OK;
}

/* ---- Sources ---- */

static algal_str old_text(const index_update *self, const source_entry *old, size_t seq)
{
    return segment_text(&self->old.segments.items[old->segment], old->first_row + seq);
}

static bool is_unchanged(const index_update *self, const source_entry *old, str_list passages)
{
    bool is_same = old && old->rows == passages.count;
    for (size_t i = 0; is_same && i < passages.count; i++)
        is_same = str_equal(old_text(self, old, i), passages.items[i]);
    return is_same;
}

/* Gives the source new rows. A passage that it had before keeps its vector, wherever it has moved. */
static void place_source(source_entry *entry, index_update *self, algal_str label, str_list passages,
                         const source_entry *old)
{
    SCOPED_ARENA(scratch);
    table known = {};
    for (size_t i = 0; old && i < old->rows; i++)
        table_put(&known, &scratch, old_text(self, old, i),
                  old_vector(self, &self->old.segments.items[old->segment], old->first_row + i));
    entry->segment = (uint32_t)self->segments.count;
    entry->first_row = (uint32_t)self->pending.count;
    entry->rows = (uint32_t)passages.count;
    for (size_t i = 0; i < passages.count; i++) {
        float *vector = known.count ? table_get(&known, passages.items[i]) : nullptr;
        self->totals.embedded += !vector;
        add_row(self, label, i, passages.items[i], vector);
    }
}

algal_status index_put(index_update *self, algal_str label, uint64_t stamp, algal_str text, algal_error *err)
{
    SCOPED_ARENA(scratch);
    const source_entry *old = table_get(&self->old_sources, label);
    source_entry entry = old ? *old : (source_entry){};
    str_list passages = passages_of(&scratch, text);
    passages.count = passages.count < MAX_SOURCE_CHUNKS ? passages.count : MAX_SOURCE_CHUNKS;
    if (text.ptr && !is_unchanged(self, old, passages))
        place_source(&entry, self, label, passages, old);
    buffer_add(&self->labels, label);
    entry.stamp = stamp;
    entry.label_end = (uint32_t)self->labels.len;
    PUSH(self->arena, &self->sources, entry);
    self->totals.sources++;
    self->totals.chunks += entry.rows;
    if (self->totals.chunks > MAX_CHUNKS)
        return FAIL(err, ALGAL_BUDGET_EXHAUSTED, "an index holds at most 1,048,576 passages");
    return flush(self, SEGMENT_ROWS, err);
}

/* ---- Committing ---- */

static catalogue current(index_update *self)
{
    return (catalogue){self->dimension, .sources = {self->sources.items, self->sources.count},
                       .labels = buffer_str(&self->labels)};
}

static size_t *count_live_rows(const index_update *self)
{
    size_t *live = NEW_ARRAY(self->arena, size_t, self->segments.count + 1);
    EACH (source, self->sources)
        if (source->rows)
            live[source->segment] += source->rows;
    return live;
}

static bool is_small(const segment *part)
{
    return part->entry.rows < SEGMENT_ROWS;
}

/* Moves the rows out of old segments that are mostly dead, and out of small ones when there are many. */
static algal_status tidy(index_update *self, algal_error *err)
{
    const size_t *live = count_live_rows(self);
    size_t small_count = 0;
    EACH (part, self->old.segments)
        small_count += is_small(part);
    catalogue labelled = current(self);
    EACH (source, self->sources) {
        if (source->rows == 0 || source->segment >= self->old.segments.count)
            continue;
        const segment *part = &self->old.segments.items[source->segment];
        if (2 * live[source->segment] >= part->entry.rows && !(is_small(part) && small_count > MAX_SMALL_SEGMENTS))
            continue;
        SCOPED_ARENA(scratch);
        source_entry old = *source;
        str_list passages = {};
        for (size_t i = 0; i < old.rows; i++)
            PUSH(&scratch, &passages, old_text(self, &old, i));
        place_source(source, self, catalogue_label(&labelled, source), passages, &old);
        TRY(flush(self, SEGMENT_ROWS, err));
    }
    return ALGAL_OK;
}

algal_status index_commit(index_totals *out, index_update *self, algal_error *err)
{
    TRY(tidy(self, err));
    TRY(flush(self, 1, err));
    catalogue next = current(self);
    const size_t *live = count_live_rows(self);
    uint32_t *places = NEW_ARRAY(self->arena, uint32_t, self->segments.count);
    for (size_t i = 0; i < self->segments.count; i++) {
        places[i] = (uint32_t)next.segments.count;
        if (live[i])
            PUSH(self->arena, &next.segments, self->segments.items[i]);
    }
    EACH (source, self->sources)
        source->segment = source->rows ? places[source->segment] : 0;
    *out = self->totals;
    return catalogue_save(self->folder, &next, err);
}

algal_status index_labels(str_list *out, algal_arena *arena, const char *folder, algal_error *err)
{
    catalogue contents;
    TRY(catalogue_open(&contents, arena, folder, err));
    *out = (str_list){};
    EACH (source, contents.sources)
        PUSH(arena, out, catalogue_label(&contents, source));
    return ALGAL_OK;
}

algal_status index_discard(const char *folder, algal_error *err)
{
    SCOPED_ARENA(scratch);
    str_list files;
    TRY(folder_list(&files, &scratch, folder, err));
    EACH (file, files)
        if (unlink(path_join(&scratch, folder, file->ptr)) != 0)
            return FAIL_ERRNO(err, "cannot remove %s from %s", file->ptr, folder);
    return ALGAL_OK;
}
