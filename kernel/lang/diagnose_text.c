/* A diagnosis, for people. It reads the report and nothing else, so the two cannot disagree. */
#include "kernel/base/excerpt.h"
#include "kernel/lang/syntax.h"

static void add_safe(buffer *out, algal_str text)
{
    buffer_add(out, text_on_one_line(out->arena, text));
}

static void add_member(buffer *out, const char *before, const algal_json *object, const char *key)
{
    const algal_json *value = algal_json_get(object, str_of(key));
    if (!value)
        return;
    buffer_add_cstr(out, before);
    add_safe(out, json_show(out->arena, value));
}

static void add_location(buffer *out, const algal_json *location)
{
    buffer place = {.arena = out->arena};
    source_add_place(&place, location);
    add_safe(out, buffer_str(&place));
    add_member(out, " (", location, "title");
    buffer_add_char(out, ')');
}

static void add_excerpt(buffer *out, const algal_json *location)
{
    size_t number = (size_t)JSON_GET(JSON_GET(JSON_GET(location, "span"), "start"), "line")->number;
    algal_str line;
    for (algal_str rest = json_str(JSON_GET(location, "excerpt")); str_split(&line, &rest, STR("\n"));) {
        buffer_printf(out, "%4zu | ", number++);
        while (str_strip_prefix(&line, STR("\t")))
            buffer_add_cstr(out, "    ");
        add_safe(out, line);
        buffer_add_char(out, '\n');
    }
}

static void add_caller(buffer *out, const algal_json *caller)
{
    const algal_json *location = JSON_GET(caller, "location");
    if (!location)
        return;
    buffer_add_cstr(out, "Called from ");
    add_location(out, location);
    add_member(out, " [", caller, "kind");
    add_member(out, " index ", caller, "index");
    buffer_add_cstr(out, "]\n");
}

algal_str source_diagnosis_place(algal_arena *arena, const algal_json *report)
{
    buffer out = {.arena = arena};
    const algal_json *issue = json_item(JSON_GET(report, "issues"), 0);
    const algal_json *location = JSON_GET(issue, "location");
    if (location) {
        buffer_add_cstr(&out, "At ");
        add_location(&out, location);
        add_member(&out, " [", location, "role");
        buffer_add_cstr(&out, "]\n");
        add_excerpt(&out, location);
        if (json_is_str(JSON_GET(location, "role"), STR("decision-check")))
            buffer_add_cstr(
                &out,
                "The answer must be one of the labels, with a confidence and each label's probability from 0 to 1.\n");
    } else if (issue) {
        add_member(&out, "No source location: ", issue, "unresolved");
        buffer_add_char(&out, '\n');
    }
    const algal_json *callers = JSON_GET(issue, "callers");
    for (size_t i = json_count(callers); i > 0; i--)
        add_caller(&out, callers->items[i - 1]);
    return buffer_str(&out);
}

algal_str source_diagnosis_text(algal_arena *arena, const algal_json *report)
{
    buffer out = {.arena = arena};
    add_member(&out, "Outcome:  ", report, "outcome");
    add_member(&out, "\nManifest: ", report, "rootManifestDigest");
    add_member(&out, "\nSource:   ", report, "sourceDigest");
    add_member(&out, "\nReceipt:  ", report, "receiptDigest");
    const algal_json *issue = json_item(JSON_GET(report, "issues"), 0);
    add_member(&out, "\n\n", issue, "kind");
    add_member(&out, " · ", issue, "code");
    add_member(&out, " · ", issue, "path");
    add_member(&out, "\nRecorded message: ", issue, "message");
    buffer_add_char(&out, '\n');
    buffer_add(&out, source_diagnosis_place(arena, report));
    return buffer_str(&out);
}
