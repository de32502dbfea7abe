#include "cli/report/run_page.h"

#include "kernel/base/text.h"
#include "kernel/diagram/diagram.h"
#include "kernel/run/callable.h"
#include "kernel/run/run.h"

void page_notice(buffer *page, algal_str status, algal_str lead, algal_str text)
{
    HTML(page, "<p class=\"notice {}\"><b>{}</b> <span>{}</span></p>\n", html_tone(status), lead, text);
}

static const algal_json *figure(algal_arena *arena, const char *label, uint64_t value)
{
    return JSON_ARRAY(arena, JSON(arena, label), JSON(arena, value));
}

static uint64_t tokens_used(const algal_json *effects)
{
    uint64_t total = 0;
    EACH_ITEM (effect, effects) {
        EACH_MEMBER (used, JSON_GET(*effect, "usage")) {
            uint64_t count;
            total += json_to_count(&count, used->value) ? count : 0;
        }
    }
    return total;
}

static void add_figures(buffer *page, const algal_receipt *receipt)
{
    algal_arena *arena = page->arena;
    html_figures(page, JSON_ARRAY(arena, figure(arena, "steps", receipt->work.steps),
                                  figure(arena, "effects", receipt->effects->count),
                                  figure(arena, "agent calls", receipt->work.agent_calls),
                                  figure(arena, "tokens reported", tokens_used(receipt->effects)),
                                  figure(arena, "work units", receipt->work.units)));
}

static void add_section(buffer *page, const char *heading, const algal_json *members)
{
    if (json_count(members) == 0)
        return;
    html_heading(page, heading);
    html_members(page, members);
}

static const algal_json *flat_arguments(algal_arena *arena, const algal_json *args)
{
    json_members flat = {};
    EACH_MEMBER (source, args)
        EACH_MEMBER (port, source->value)
            PUSH(arena, &flat, {endpoint_text(arena, (endpoint){source->key, port->key}), port->value});
    return json_object_of(arena, flat);
}

static void add_error(buffer *page, const algal_json *error)
{
    algal_str code = json_str(JSON_GET(error, "code"));
    HTML(page, "<code class=\"{}\">{}</code> {}", str_is(code, "EFFECT_SUSPENDED") ? STR("warn") : STR("bad"), code,
         json_str(JSON_GET(error, "message")));
}

static void add_cell(buffer *page, algal_str path, const algal_json *record)
{
    HTML(page, "<tr><td><code>{}</code></td><td>", path);
    html_status(page, json_str(JSON_GET(record, "status")));
    HTML(page, "</td><td>{}</td><td>", json_show(page->arena, JSON_GET(record, "work")));
    if (JSON_GET(record, "failure"))
        add_error(page, JSON_GET(record, "failure"));
    html_members(page, JSON_WITH(page->arena, JSON_GET(record, "outputs"),
                                 MEMBER("tool calls", JSON_GET(record, "toolCalls")),
                                 MEMBER("shadow answer", JSON_GET(record, "shadowOut"))));
    HTML(page, "</td></tr>\n");
}

static void add_cells(buffer *page, const algal_receipt *receipt)
{
    html_heading(page, "Cells, as they ended");
    HTML(page, "<table><tr><th>Cell</th><th>Status</th><th>Work</th><th>Outputs</th></tr>\n");
    json_members cells = receipt_cells_in_order(page->arena, receipt);
    EACH (each, cells)
        add_cell(page, each->key, each->value);
    HTML(page, "</table>\n");
}

static void add_effect(buffer *page, algal_str path, const algal_json *record)
{
    const algal_json *model = JSON_GET(JSON_GET(record, "usage"), "model");
    algal_str executor = json_str(JSON_GET(record, "executor"));
    HTML(page, "<tr><td><code>{}</code></td><td title=\"{}\">{}<br><small>{}{}</small></td><td>", path, executor,
         text_first_characters(executor, 32), json_str(model), JSON_GET(record, "cached") ? STR(" (cached)") : STR(""));
    if (JSON_GET(record, "error"))
        add_error(page, JSON_GET(record, "error"));
    else
        html_value(page, JSON_GET(record, "output"));
    HTML(page, "</td></tr>\n");
}

/* A record has no path of its own, but the events name each request, in the same order. */
static void add_effects(buffer *page, const algal_receipt *receipt)
{
    if (receipt->effects->count == 0)
        return;
    html_heading(page, "Effects: what came from outside");
    HTML(page, "<table><tr><th>Cell</th><th>Answered by</th><th>Answer</th></tr>\n");
    const algal_json *events = JSON_GET(receipt->json, "events");
    size_t next = 0;
    EACH_ITEM (record, receipt->effects) {
        const algal_json *event;
        while ((event = json_item(events, next++)) &&
               !algal_json_equal(JSON_GET(event, "digest"), JSON_GET(*record, "requestDigest")))
            continue;
        add_effect(page, json_str(JSON_GET(event, "path")), *record);
    }
    HTML(page, "</table>\n");
}

static void add_picture(buffer *page, const algal_manifest *manifest, const algal_receipt *receipt)
{
    SCOPED_ERROR(cause);
    diagram picture;
    algal_str svg;
    html_heading(page, "The organism");
    if (diagram_build(&picture, page->arena, (diagram_request){manifest, .receipt = receipt}, &cause) == ALGAL_OK &&
        diagram_svg(&svg, page->arena, &picture, nullptr, &cause) == ALGAL_OK)
        html_picture(page, svg, "The cells and edges, with what became of each cell");
    else
        HTML(page, "<p><small>There is no picture: {}</small></p>\n", algal_error_describe(page->arena, &cause));
}

void page_run(buffer *page, const algal_manifest *manifest, const algal_receipt *receipt)
{
    algal_arena *arena = page->arena;
    const algal_failure *failure = &receipt->failure;
    if (failure->code)
        page_notice(page, STR("failed"),
                    str_format(arena, "%s at %.*s.", algal_status_name(failure->code), STR_ARG(failure->path)),
                    failure->message);
    add_figures(page, receipt);
    add_section(page, "Inputs", flat_arguments(arena, receipt->args));
    if (manifest) {
        add_section(page, "Result", final_outputs(arena, manifest, receipt));
        add_picture(page, manifest, receipt);
    }
    add_cells(page, receipt);
    add_effects(page, receipt);
    add_section(page, "Digests",
                JSON_OBJECT(arena, MEMBER("manifest", receipt->manifest_digest), MEMBER("receipt", receipt->digest),
                            MEMBER("stored as", algal_json_digest(receipt->json))));
}

void page_history(buffer *page, process_chain chain)
{
    html_heading(page, "History");
    HTML(page, "<table><tr><th>Generation</th><th>Record</th><th>Status</th><th>What happened</th></tr>\n");
    EACH (state, chain) {
        HTML(page, "<tr><td>{}</td><td>", str_format(page->arena, "%u", state->generation));
        html_digest(page, state->digest);
        HTML(page, "</td><td>");
        bool was_followed = state + 1 < chain.items + chain.count;
        html_status(page, state->status == PROCESS_UNCERTAIN && was_followed
                              ? STR("started")
                              : str_of(process_status_name(state->status)));
        HTML(page, "</td><td>");
        if (state->status == PROCESS_READY) {
            HTML(page, "Created");
        } else if (state->status == PROCESS_UNCERTAIN) {
            HTML(page, "{}",
                 str_starts_with(state->cause, STR("cap:")) ? STR("Woken by a message") : STR("Asked to run"));
        } else {
            HTML(page, "Left the receipt ");
            html_digest(page, state->receipt_ref);
        }
        HTML(page, "</td></tr>\n");
    }
    HTML(page, "</table>\n");
}
