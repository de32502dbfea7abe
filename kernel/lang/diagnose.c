/* From the place where a receipt says that a run stopped, to the line that was written and the calls that led there. */
#include "kernel/base/excerpt.h"
#include "kernel/lang/syntax.h"

constexpr size_t MAX_MESSAGE = 512;
constexpr size_t MAX_PATH = 1024;
constexpr size_t MAX_CALLERS = 8;
constexpr size_t MAX_EXCERPT_LINES = 3;
constexpr size_t MAX_EXCERPT = 320;

/* Reads `i3` for an item or `r3` for a round. */
static bool read_index(size_t *out, algal_arena *arena, const cell *looping, algal_str segment)
{
    for (*out = 0; *out < looping->child->limit; ++*out)
        if (str_equal(segment, str_format(arena, "%c%zu", looping->kind == CELL_EACH ? 'i' : 'r', *out)))
            return true;
    return false;
}

const char *source_follow(source_frames *out, algal_arena *arena, const source_project *project, algal_str path)
{
    *out = (source_frames){};
    const source_unit *unit = project->entry->unit;
    algal_str segment;
    for (algal_str rest = path; str_split(&segment, &rest, STR("/"));) {
        if (!unit)
            return "the path goes on past a cell that has no child";
        source_frame frame = {str_take(path, rest.ptr ? path.len - rest.len - 1 : path.len), .unit = unit};
        EACH (each, unit->manifest->cells)
            if (str_equal(each->id, segment))
                frame.cell = each;
        if (!frame.cell)
            return "the path names a cell that the program does not have";
        frame.origin = &unit->origins[frame.cell - unit->manifest->cells.items];

        frame.indexed =
            (frame.cell->kind == CELL_EACH || frame.cell->kind == CELL_REPEAT) && str_split(&segment, &rest, STR("/"));
        if (frame.indexed && !read_index(&frame.index, arena, frame.cell, segment))
            return "the path names an item or a round that the program cannot have";
        PUSH(arena, out, frame);
        unit = frame.origin->child;
    }
    return out->count ? nullptr : "the receipt records no path";
}

static algal_str excerpt(algal_arena *arena, algal_str text, source_span span)
{
    str_list lines = {};
    algal_str line;
    for (algal_str rest = str_drop(text, source_line_start(text, span.start));
         lines.count < MAX_EXCERPT_LINES && rest.ptr && rest.ptr < text.ptr + span.end &&
         str_split(&line, &rest, STR("\n"));) {
        str_strip_suffix(&line, STR("\r"));
        PUSH(arena, &lines, line);
    }
    return text_clip(arena, str_join(arena, lines.items, lines.count, STR("\n")), MAX_EXCERPT);
}

static const algal_json *location(algal_arena *arena, const source_frame *frame)
{
    const source_file *file = frame->unit->file;
    if (!file)
        return nullptr;
    const source_origin *origin = frame->origin;
    return JSON_OBJECT(arena, MEMBER("source", file->key), MEMBER("sourceDigest", digest_of(file->text)),
                       MEMBER("cellId", frame->cell->id), MEMBER("span", source_span_json(arena, file, origin->span)),
                       MEMBER("role", source_role_name(origin->role)),
                       MEMBER("title", text_clip(arena, origin->title, 96)),
                       MEMBER("excerpt", excerpt(arena, file->text, origin->span)));
}

const algal_json *source_callers(algal_arena *arena, source_frames frames, size_t count)
{
    json_items callers = {};
    for (size_t i = 0; i < count && i < MAX_CALLERS; i++) {
        const source_frame *frame = &frames.items[i];
        PUSH(
            arena, &callers,
            JSON_OBJECT(arena, MEMBER("path", frame->path),
                        MEMBER("kind", frame->cell->kind == CELL_ORGANISM ? "call" : cell_kind_name(frame->cell->kind)),
                        MEMBER("manifestDigest", frame->cell->child->manifest),
                        MEMBER_IF(frame->indexed, "index", frame->index), MEMBER("location", location(arena, frame))));
    }
    return json_array_of(arena, callers);
}

static size_t path_depth(algal_str path)
{
    size_t depth = 0;
    for (size_t i = 0; i < path.len; i++)
        depth += path.ptr[i] == '/';
    return depth;
}

/* Every cell around a waiting one is suspended too, so the deepest is the one that waits. */
static algal_str suspended_path(const algal_receipt *receipt)
{
    algal_str deepest = {};
    const algal_json *events = JSON_GET(receipt->json, "events");
    EACH_ITEM (event, events) {
        algal_str path = json_str(JSON_GET(*event, "path"));
        if (json_is_str(JSON_GET(*event, "kind"), STR("cell.suspend")) && path_depth(path) >= path_depth(deepest))
            deepest = path;
    }
    return deepest;
}

static const algal_json *issue(algal_arena *arena, const source_project *project, const algal_receipt *receipt)
{
    const char *kind = "failure";
    algal_failure stop = receipt->failure;
    if (receipt->outcome == ALGAL_SUSPENDED) {
        kind = "suspension";
        stop = (algal_failure){ALGAL_EFFECT_SUSPENDED, STR("the run is waiting here"), suspended_path(receipt)};
    } else if (receipt->outcome == ALGAL_RUN_STUCK) {
        kind = "stuck";
        stop.message = stop.message.ptr ? stop.message : STR("no cell could run");
    }

    source_frames frames;
    const char *unresolved = source_follow(&frames, arena, project, stop.path);
    size_t callers = unresolved ? 0 : frames.count - 1;
    const algal_json *place = unresolved ? nullptr : location(arena, &frames.items[callers]);
    if (!unresolved && !place)
        unresolved = "the cell was added by the compiler";

    bool path_fits = text_first_characters(stop.path, MAX_PATH).len == stop.path.len;
    return JSON_OBJECT(arena, MEMBER("kind", kind), MEMBER("terminal", true),
                       MEMBER_IF(stop.code, "code", algal_status_name(stop.code)),
                       MEMBER("message", text_clip(arena, stop.message, MAX_MESSAGE)),
                       MEMBER_IF(path_fits, "path", stop.path), MEMBER_IF(!path_fits, "pathTruncated", true),
                       MEMBER("location", place), MEMBER("unresolved", unresolved),
                       MEMBER("callers", source_callers(arena, frames, callers)));
}

algal_status source_diagnose(const algal_json **out, algal_arena *arena, const source_project *project,
                             const algal_receipt *receipt, algal_error *err)
{
    const source_file *entry = project->entry;
    algal_digest digest = algal_manifest_digest(entry->unit->manifest);
    if (!json_seal_is_intact(receipt->json))
        return FAIL(err, ALGAL_DIGEST_MISMATCH, "the receipt does not match its own digest");
    if (!digest_equal(digest, receipt->manifest_digest) ||
        !str_equal(entry->unit->manifest->key, receipt->manifest_key))
        return FAIL_HINT(err, ALGAL_DIGEST_MISMATCH, "use the source as it was when the run was made",
                         "the receipt is of %.*s at %s, but %.*s compiles to %s", STR_ARG(receipt->manifest_key),
                         DIGEST_ARG(receipt->manifest_digest), STR_ARG(entry->key), DIGEST_ARG(digest));

    const algal_json *issues =
        receipt->outcome == ALGAL_COMPLETE ? json_empty_array() : JSON_ARRAY(arena, issue(arena, project, receipt));
    *out = JSON_OBJECT(arena, MEMBER("contract", "algal.source-diagnostics.v1"), MEMBER("rootManifestDigest", digest),
                       MEMBER("sourceDigest", digest_of(entry->text)), MEMBER("receiptDigest", receipt->digest),
                       MEMBER("outcome", algal_outcome_name(receipt->outcome)), MEMBER("verification", "digest-bound"),
                       MEMBER("issues", issues));
    return ALGAL_OK;
}
