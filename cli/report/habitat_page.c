#include "cli/report/habitat_page.h"

#include "cli/habitat/summary.h"
#include "cli/habitat/workshop.h"
#include "cli/report/run_page.h"
#include "kernel/base/excerpt.h"
#include "kernel/habitat/bench.h"
#include "kernel/habitat/civilization.h"

#include <math.h>

/* ---- The Pareto plot ---- */

constexpr double PLOT_LEFT = 70;
constexpr double PLOT_RIGHT = 600;
constexpr double PLOT_TOP = 30;
constexpr double PLOT_BOTTOM = 320;
constexpr unsigned PLOT_TICKS = 4;

typedef struct scale {
    double low;
    double high;
    double from; /* in the picture */
    double to;
} scale;

static scale scale_of(const bench_axis *axis, size_t count, double from, double to)
{
    scale range = {0, 0, from, to};
    for (size_t i = 0; i < count; i++) {
        range.low = fmin(range.low, axis->values[i]);
        range.high = fmax(range.high, axis->values[i]);
    }
    if (range.high == range.low)
        range.high = 1;
    return range;
}

static double place(scale range, double value)
{
    return range.from + ((value - range.low) / (range.high - range.low) * (range.to - range.from));
}

static void add_label(buffer *svg, double x, double y, const char *attributes, algal_str label)
{
    buffer_printf(svg, "<text x=\"%.1f\" y=\"%.1f\" %s>", x, y, attributes);
    HTML(svg, "{}</text>", text_on_one_line(svg->arena, label));
}

static void add_grid(buffer *svg, scale across, scale up)
{
    for (unsigned i = 0; i <= PLOT_TICKS; i++) {
        double x = across.low + ((across.high - across.low) * i / PLOT_TICKS);
        double y = up.low + ((up.high - up.low) * i / PLOT_TICKS);
        buffer_printf(svg, "<path d=\"M%.1f %gV%gM%g %.1fH%g\" stroke=\"#d8e0dc\"/>", place(across, x), PLOT_TOP,
                      PLOT_BOTTOM, PLOT_LEFT, place(up, y), PLOT_RIGHT);
        add_label(svg, place(across, x), PLOT_BOTTOM + 20, "text-anchor=\"middle\"", str_format(svg->arena, "%.3g", x));
        add_label(svg, PLOT_LEFT - 10, place(up, y) + 4, "text-anchor=\"end\"", str_format(svg->arena, "%.3g", y));
    }
}

static algal_str axis_title(algal_arena *arena, const bench_axis *axis)
{
    return STR_JOIN(arena, axis->name, axis->more_is_better ? STR(" (more is better)") : STR(" (less is better)"));
}

/* The first other axis on which the systems differ. */
static const bench_axis *second_axis(axis_list axes, size_t count)
{
    for (size_t axis = 1; axis < axes.count; axis++)
        for (size_t i = 1; i < count; i++)
            if (axes.items[axis].values[i] != axes.items[axis].values[0])
                return &axes.items[axis];
    return &axes.items[axes.count > 1];
}

static algal_str pareto_plot(algal_arena *arena, const algal_json *report)
{
    const algal_json *systems = JSON_GET(report, "systems");
    axis_list axes = bench_axes(arena, report);
    const bench_axis *vertical = axes.items;
    const bench_axis *horizontal = second_axis(axes, systems->count);
    scale across = scale_of(horizontal, systems->count, PLOT_LEFT, PLOT_RIGHT);
    scale up = scale_of(vertical, systems->count, PLOT_BOTTOM, PLOT_TOP);

    buffer svg = {.arena = arena};
    HTML(&svg, "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"760\" height=\"380\" font-family=\"sans-serif\" "
               "font-size=\"13\" fill=\"#5c6b65\">");
    add_grid(&svg, across, up);
    add_label(&svg, (PLOT_LEFT + PLOT_RIGHT) / 2, PLOT_BOTTOM + 48, "text-anchor=\"middle\"",
              axis_title(arena, horizontal));
    add_label(&svg, -(PLOT_TOP + PLOT_BOTTOM) / 2, 16, "text-anchor=\"middle\" transform=\"rotate(-90)\"",
              axis_title(arena, vertical));
    for (size_t i = 0; i < systems->count; i++) {
        algal_str id = json_str(JSON_GET(systems->items[i], "id"));
        double x = place(across, horizontal->values[i]);
        double y = place(up, vertical->values[i]);
        size_t beneath = 0;
        for (size_t j = 0; j < i; j++)
            beneath += horizontal->values[j] == horizontal->values[i] && vertical->values[j] == vertical->values[i];
        buffer_printf(&svg, "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"6\" stroke=\"#136c43\" fill=\"%s\"/>", x, y,
                      json_has_string(JSON_GET(report, "pareto"), id) ? "#136c43" : "none");
        add_label(&svg, x + 10, y - 6 + (15 * (double)beneath), "fill=\"#1c2421\"", id);
    }
    HTML(&svg, "</svg>");
    return buffer_str(&svg);
}

/* ---- Pages ---- */

static void add_tables(buffer *page, summary shown)
{
    EACH (each, shown.tables) {
        const cli_table *table = &each->table;
        html_heading(page, each->heading);
        HTML(page, "<div style=\"overflow-x:auto\"><table>");
        for (size_t i = 0; i < table->cells.count; i++) {
            if (i % table->columns == 0)
                HTML(page, "\n<tr>");
            if (i < table->columns)
                HTML(page, "<th>{}</th>", table->cells.items[i]);
            else
                HTML(page, "<td>{}</td>", table->cells.items[i]);
        }
        HTML(page, "</table></div>\n");
    }
}

static void add_verdict(buffer *page, cli *app, algal_str fault)
{
    app->negative = fault.ptr;
    if (fault.ptr)
        page_notice(page, STR("failed"), STR("Not verified."), fault);
    else
        page_notice(page, STR("ok"), STR("Verified."), STR("Every run was replayed, and gave these same results."));
}

static algal_status begin_page(summary *out, buffer *page, cli *app, const algal_host *host, const algal_json *report,
                               report_inspector *inspect, lab_derive *derive, algal_error *err)
{
    lab_verdict verdict;
    TRY(inspect(&(const algal_json *){}, app->arena, report, err));
    TRY(lab_verify(&verdict, &(lab){app->arena, .host = host}, report, derive, err));
    *out = summary_of(app->arena, report);
    html_begin(page, out->title, out->conclusion, out->status);
    add_verdict(page, app, json_str(json_item(JSON_GET(verdict.json, "mismatches"), 0)));
    return ALGAL_OK;
}

algal_status foundry_page(buffer *page, cli *app, algal_host *host, const algal_json *document, algal_error *err)
{
    summary shown;
    TRY(begin_page(&shown, page, app, host, document, foundry_inspect, foundry_derive, err));
    add_tables(page, shown);
    return ALGAL_OK;
}

algal_status search_page(buffer *page, cli *app, algal_host *host, const algal_json *document, algal_error *err)
{
    summary shown;
    TRY(begin_page(&shown, page, app, host, document, search_inspect, search_derive, err));
    add_tables(page, shown);
    return ALGAL_OK;
}

algal_status bench_page(buffer *page, cli *app, algal_host *host, const algal_json *document, algal_error *err)
{
    summary shown;
    TRY(begin_page(&shown, page, app, host, document, bench_inspect, bench_derive, err));
    html_picture(page, pareto_plot(app->arena, document),
                 "The systems on two axes; those of the Pareto set are filled");
    HTML(page, "<p><small>A filled point is in the Pareto set: no other system is as good on every axis and better on "
               "one.</small></p>\n");
    add_tables(page, shown);
    return ALGAL_OK;
}

algal_status population_page(buffer *page, cli *app, algal_host *, const algal_json *document, algal_error *err)
{
    TRY(population_check(document, err));
    summary shown = summary_of(app->arena, document);
    html_begin(page, shown.title, shown.conclusion, shown.status);
    page_notice(page, STR("waiting"), STR("Not replayed."), STR("That takes its goals: run algal civ-verify."));
    add_tables(page, shown);
    return ALGAL_OK;
}
