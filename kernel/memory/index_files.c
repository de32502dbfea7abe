#include "kernel/memory/index_files.h"

#include "kernel/os/durable.h"
#include "kernel/os/mapping.h"
#include "kernel/os/system.h"

#include <math.h>
#include <unistd.h>

constexpr size_t MAX_DIMENSION = 4096;
constexpr size_t NAME_RANDOM_BYTES = 8;
/* An update may remove a segment between the reading of the catalogue and its own. */
constexpr unsigned OPEN_ATTEMPTS = 4;

static const char catalogue_name[] = "catalogue";
static const char format[16] = "algal.index.v1";

/* Then come the segments' entries, the sources' entries and the labels. */
typedef struct header {
    char format[16];
    uint32_t dimension;
    uint32_t segments;
    uint32_t sources;
    uint32_t label_bytes;
} header;

algal_digest chunk_id(algal_str model, algal_str label, size_t seq)
{
    SCOPED_ARENA(scratch);
    return algal_json_digest(
        JSON(&scratch, STR_JOIN(&scratch, model, STR("|"), label, str_format(&scratch, "|%zu", seq))));
}

/* ---- Segments ---- */

static size_t stride_of(size_t rows)
{
    return (rows + LANES - 1) / LANES * LANES;
}

static size_t columns_size(size_t rows, size_t dimension)
{
    return stride_of(rows) * (sizeof(double) + ((1 + SIGNATURE_WORDS) * sizeof(uint64_t)) + sizeof(uint32_t) +
                              (dimension * sizeof(float)));
}

static segment segment_at(algal_str bytes, segment_entry entry, size_t dimension)
{
    segment part = {entry, stride_of(entry.rows), .norms = (const void *)bytes.ptr};
    part.ranks = (const void *)(part.norms + part.stride);
    part.signatures = part.ranks + part.stride;
    part.text_ends = (const void *)(part.signatures + (SIGNATURE_WORDS * part.stride));
    part.elements = (const void *)(part.text_ends + part.stride);
    part.texts = str_drop(bytes, columns_size(entry.rows, dimension));
    return part;
}

algal_str segment_text(const segment *part, size_t row)
{
    return str_drop(str_take(part->texts, part->text_ends[row]), row ? part->text_ends[row - 1] : 0);
}

/* Up to LANES rows at a time, so that whole cache lines are written. */
static void fill_lanes(const segment *part, size_t first, const index_row *rows, size_t count, size_t dimension)
{
    double squares[LANES] = {};
    for (size_t i = 0; i < dimension; i++) {
        float *column = (float *)part->elements + (i * part->stride) + first;
        for (size_t row = 0; row < count; row++) {
            column[row] = rows[row].vector[i];
            squares[row] += (double)column[row] * column[row];
        }
    }
    for (size_t i = 0; i < SIGNATURE_WORDS; i++)
        for (size_t row = 0; row < count; row++)
            ((uint64_t *)part->signatures)[(i * part->stride) + first + row] = rows[row].signature[i];
    for (size_t row = 0; row < count; row++) {
        ((double *)part->norms)[first + row] = sqrt(squares[row]);
        ((uint64_t *)part->ranks)[first + row] = rows[row].rank;
    }
}

algal_status segment_save(segment_entry *out, const char *folder, row_list rows, size_t dimension, algal_error *err)
{
    SCOPED_ARENA(scratch);
    *out = (segment_entry){.rows = rows.count};
    memcpy(out->name, os_random_hex(&scratch, NAME_RANDOM_BYTES).ptr, 2 * NAME_RANDOM_BYTES);
    size_t size = columns_size(rows.count, dimension);
    EACH (row, rows)
        size += row->text.len;
    algal_str bytes = {arena_zeroed(&scratch, size, 1), size};
    segment part = segment_at(bytes, *out, dimension);
    size_t end = 0;
    for (size_t i = 0; i < rows.count; i++) {
        if (i % LANES == 0)
            fill_lanes(&part, i, rows.items + i, rows.count - i < LANES ? rows.count - i : LANES, dimension);
        memcpy((char *)part.texts.ptr + end, rows.items[i].text.ptr, rows.items[i].text.len);
        end += rows.items[i].text.len;
        ((uint32_t *)part.text_ends)[i] = (uint32_t)end;
    }
    return durable_replace(path_join(&scratch, folder, out->name), bytes, err);
}

/* ---- Catalogues ---- */

static algal_status fail_damaged(const char *folder, algal_error *err)
{
    return FAIL_HINT(err, ALGAL_IO_FAILED, "`algal index` makes it again", "the index in %s cannot be read", folder);
}

static algal_status open_segment(catalogue *out, algal_arena *arena, const char *folder, const segment_entry *entry,
                                 algal_error *err)
{
    algal_str bytes;
    if (strnlen(entry->name, sizeof entry->name) != 2 * NAME_RANDOM_BYTES || strchr(entry->name, '/') ||
        entry->rows == 0 || entry->rows > UINT32_MAX)
        return fail_damaged(folder, err);
    TRY(file_map(&bytes, arena, path_join(arena, folder, entry->name), err));
    if (!bytes.ptr || bytes.len < columns_size(entry->rows, out->dimension))
        return fail_damaged(folder, err);
    segment part = segment_at(bytes, *entry, out->dimension);
    PUSH(arena, &out->segments, part);
    return part.text_ends[entry->rows - 1] == part.texts.len ? ALGAL_OK : fail_damaged(folder, err);
}

static algal_status open_once(catalogue *out, algal_arena *arena, const char *folder, algal_error *err)
{
    algal_str bytes;
    *out = (catalogue){};
    TRY(file_map(&bytes, arena, path_join(arena, folder, catalogue_name), err));
    if (!bytes.ptr)
        return ALGAL_OK;
    const header *head = (const void *)bytes.ptr;
    if (bytes.len < sizeof *head || memcmp(head->format, format, sizeof format) != 0 ||
        head->dimension > MAX_DIMENSION ||
        bytes.len != sizeof *head + (head->segments * sizeof(segment_entry)) + (head->sources * sizeof(source_entry)) +
                         head->label_bytes)
        return fail_damaged(folder, err);

    const segment_entry *entries = (const void *)(head + 1);
    *out = (catalogue){head->dimension, .sources = {(const void *)(entries + head->segments), head->sources},
                       .labels = str_drop(bytes, bytes.len - head->label_bytes)};
    for (size_t i = 0; i < head->segments; i++)
        TRY(open_segment(out, arena, folder, &entries[i], err));
    EACH (source, out->sources)
        if (source->rows && (source->segment >= out->segments.count ||
                             (uint64_t)source->first_row + source->rows > entries[source->segment].rows))
            return fail_damaged(folder, err);
    return ALGAL_OK;
}

algal_status catalogue_open(catalogue *out, algal_arena *arena, const char *folder, algal_error *err)
{
    for (unsigned attempt = 1; attempt < OPEN_ATTEMPTS; attempt++) {
        SCOPED_ERROR(cause);
        if (open_once(out, arena, folder, &cause) == ALGAL_OK)
            return ALGAL_OK;
    }
    return open_once(out, arena, folder, err);
}

bool index_exists(algal_arena *arena, const char *folder)
{
    return file_exists(path_join(arena, folder, catalogue_name));
}

algal_str catalogue_label(const catalogue *contents, const source_entry *source)
{
    return str_drop(str_take(contents->labels, source->label_end),
                    source == contents->sources.items ? 0 : source[-1].label_end);
}

static algal_status remove_unnamed(algal_arena *arena, const char *folder, const catalogue *contents, algal_error *err)
{
    str_list names;
    TRY(folder_list(&names, arena, folder, err));
    EACH (name, names) {
        bool is_named = str_is(*name, catalogue_name);
        EACH (part, contents->segments)
            is_named |= str_is(*name, part->entry.name);
        if (!is_named)
            unlink(path_join(arena, folder, name->ptr));
    }
    return ALGAL_OK;
}

algal_status catalogue_save(const char *folder, const catalogue *contents, algal_error *err)
{
    SCOPED_ARENA(scratch);
    header head = {"", (uint32_t)contents->dimension, (uint32_t)contents->segments.count,
                   (uint32_t)contents->sources.count, (uint32_t)contents->labels.len};
    memcpy(head.format, format, sizeof format);
    buffer bytes = {.arena = &scratch};
    buffer_add(&bytes, (algal_str){(const char *)&head, sizeof head});
    EACH (part, contents->segments)
        buffer_add(&bytes, (algal_str){(const char *)&part->entry, sizeof part->entry});
    buffer_add(&bytes, (algal_str){(const char *)contents->sources.items, head.sources * sizeof(source_entry)});
    buffer_add(&bytes, contents->labels);
    TRY(durable_replace(path_join(&scratch, folder, catalogue_name), buffer_str(&bytes), err));
    return remove_unnamed(&scratch, folder, contents, err);
}
