/* The source map: what each cell was written as, for diagrams and editors. */
#include "kernel/base/excerpt.h"
#include "kernel/lang/syntax.h"

constexpr size_t MAX_TITLE = 96;
constexpr size_t MAX_SUMMARY = 160;
constexpr size_t MAX_DETAILS = 16;

const char *source_role_name(source_role role)
{
    static const char *const names[] = {
#define SOURCE_ROLE(constant, name) name,
        SOURCE_ROLES(SOURCE_ROLE)
#undef SOURCE_ROLE
    };
    return names[role];
}

static const char *operation_name(const source_origin *origin)
{
    static const char *const pure_forms[] = {
        [TERM_LITERAL] = "literal", [TERM_NAME] = "name",
        [TERM_FIELD] = "field",     [TERM_PROBABILITY] = "probability",
        [TERM_UNARY] = "unary",     [TERM_BINARY] = "binary",
        [TERM_RECORD] = "record",   [TERM_LIST] = "list",
        [TERM_IF] = "if",           [TERM_MATCH] = "match",
    };
    return origin->role == ROLE_EXPRESSION ? pure_forms[origin->term->form] : source_role_name(origin->role);
}

/* The span's tokens on one line, without comments. */
static algal_str reprint(algal_arena *arena, const source_file *file, source_span span)
{
    buffer line = {.arena = arena};
    size_t open = 0;
    size_t unopened = 0;
    uint32_t previous_end = span.start;
    EACH (each, file->syntax->tokens) {
        if (each->span.start < span.start)
            continue;
        if (each->span.end > span.end)
            break;
        algal_str text = source_slice(file, each->span);
        if (each->span.start > previous_end)
            buffer_add_char(&line, ' ');
        buffer_add(&line, text);
        previous_end = each->span.end;
        if (str_is(text, "("))
            open++;
        else if (str_is(text, ")") && open)
            open--;
        else if (str_is(text, ")"))
            unopened++;
    }
    /* Parentheses make no term, so a span can start or end within a pair. */
    buffer balanced = {.arena = arena};
    for (; unopened; unopened--)
        buffer_add_char(&balanced, '(');
    buffer_add(&balanced, buffer_str(&line));
    for (; open; open--)
        buffer_add_char(&balanced, ')');
    return buffer_str(&balanced);
}

static algal_str describe_entry(algal_arena *arena, const source_file *file, term_form form, const term_entry *entry)
{
    if (form == TERM_ASK)
        return entry->name.text;
    algal_str value = form == TERM_DECIDE ? json_str(entry->value->literal) : reprint(arena, file, entry->value->span);
    return STR_JOIN(arena, entry->name.text, form == TERM_IF || form == TERM_MATCH ? STR(" => ") : STR(": "), value);
}

/* Labels, arms or arguments. */
static const algal_json *details(algal_arena *arena, const source_file *file, const term *source)
{
    if (!source || source->form == TERM_LIST || source->form == TERM_RECORD)
        return json_empty_array();
    term_entries entries =
        source->form == TERM_CALL || source->form == TERM_EACH ? source->second->entries : source->entries;
    json_items lines = {};
    for (size_t i = 0; i < entries.count && i < MAX_DETAILS; i++)
        PUSH(arena, &lines,
             JSON(arena, text_clip(arena, describe_entry(arena, file, source->form, &entries.items[i]), MAX_SUMMARY)));
    return json_array_of(arena, lines);
}

static algal_str summary(algal_arena *arena, const source_file *file, const source_origin *origin)
{
    if (origin->role == ROLE_BRANCH_SELECTOR)
        return STR_JOIN(arena, origin->term->form == TERM_IF ? STR("if ") : STR("match "),
                        reprint(arena, file, origin->term->first->span));
    if (origin->term || origin->span.start != file->syntax->span.start)
        return reprint(arena, file, origin->span);
    str_list names = {};
    EACH (parameter, file->syntax->parameters)
        PUSH(arena, &names, parameter->name);
    return str_join(arena, names.items, names.count, STR(", "));
}

const algal_json *source_annotation(algal_arena *arena, const source_file *file, const source_origin *origin)
{
    return JSON_OBJECT(arena, MEMBER("title", text_clip(arena, origin->title, MAX_TITLE)),
                       MEMBER("operation", operation_name(origin)),
                       MEMBER("summary", text_clip(arena, summary(arena, file, origin), MAX_SUMMARY)),
                       MEMBER("details", details(arena, file, origin->term)));
}

const algal_json *source_map(algal_arena *arena, const source_project *project)
{
    const source_file *file = project->entry;
    const algal_manifest *manifest = file->unit->manifest;
    json_items cells = {};
    for (size_t i = 0; i < manifest->cells.count; i++) {
        const source_origin *origin = &file->unit->origins[i];
        PUSH(arena, &cells,
             JSON_OBJECT(arena, MEMBER("cellId", manifest->cells.items[i].id),
                         MEMBER("role", source_role_name(origin->role)),
                         MEMBER("span", source_span_json(arena, file, origin->span)),
                         MEMBER("annotation", source_annotation(arena, file, origin))));
    }
    return JSON_OBJECT(arena, MEMBER("contract", "algal.source-map.v1"), MEMBER("sourceDigest", digest_of(file->text)),
                       MEMBER("manifestDigest", algal_manifest_digest(manifest)),
                       MEMBER("compilerVersion", SOURCE_COMPILER_VERSION), MEMBER("profile", SOURCE_PROFILE),
                       MEMBER("cells", json_array_of(arena, cells)));
}
