/* Reading a foundry's config. */
#include "kernel/habitat/selection.h"

constexpr size_t MAX_PATH_UNITS = 512;

const program *read_program_path(json_cursor at, program_loader loader)
{
    SCOPED_ERROR(cause);
    const program *graph = nullptr;
    algal_str path = read_text(at, MAX_PATH_UNITS);
    if (READ_CHECK(at, path.len && !memchr(path.ptr, '\0', path.len), "expected a path") &&
        loader.load(&graph, loader.context, path, &cause) != ALGAL_OK)
        read_fail_with(at, &cause);
    return read_ok(at) ? graph : nullptr;
}

static void read_candidates(foundry *plan, algal_arena *arena, json_cursor at, program_loader loader)
{
    read_list(at, FOUNDRY_MAX_CANDIDATES);
    READ_EACH (path, at) {
        SCOPED_ERROR(cause);
        const program *graph = read_program_path(path, loader);
        if (!graph)
            return;
        if (cases_fit(plan->cases, graph, &cause) != ALGAL_OK)
            read_fail_with(path, &cause);
        READ_CHECK(path, population_add(&plan->candidates, arena, graph), "an earlier candidate is the same program");
    }
}

static generator read_generator(json_cursor at, program_loader loader)
{
    READ_KEYS(at, "manifest", "args", "output", "field");
    read_object(AT(at, "args"));
    generator read = {.args = AT(at, "args").value, .output = read_text(AT(at, "output"), 64)};
    read.field = read_optional_text(AT(at, "field"), 64);
    read.graph = read_program_path(AT(at, "manifest"), loader);
    if (!read.graph)
        return read;
    SCOPED_ERROR(cause);
    if (inputs_fit(read.graph, read.args, &cause) != ALGAL_OK)
        read_fail_with(AT(at, "args"), &cause);
    READ_CHECK(AT(at, "output"), ports_find(read.graph->outputs, read.output),
               "the generator's interface has no such output");
    return read;
}

static void read_search(foundry *plan, json_cursor root)
{
    json_cursor at = AT(root, "search");
    READ_CHECK(AT(root, "generator"), plan->proposer.graph, "a search needs a generator");
    READ_KEYS(at, "maxGenerations", "feedbackInput");
    plan->generations = read_int(AT(at, "maxGenerations"), 1, SEARCH_MAX_GENERATIONS);
    plan->feedback_input = read_text(AT(at, "feedbackInput"), 64);
    if (plan->proposer.graph)
        READ_CHECK(AT(at, "feedbackInput"), ports_find(plan->proposer.graph->inputs, plan->feedback_input),
                   "the generator's interface has no such input");
}

algal_status foundry_read(foundry *out, algal_arena *arena, const algal_json *config, bool is_search,
                          program_loader loader, algal_error *err)
{
    json_reader reader = {.err = err};
    json_cursor root = read_root(&reader, config);
    read_contract(root, "algal.foundry.config.v1");
    READ_KEYS(root, "contract", "candidates", "generator", "cases", "scorer", "search");
    *out = (foundry){.cases = read_cases(arena, AT(root, "cases"), true)};
    out->scorer = read_scorer(arena, AT(root, "scorer"));
    if (AT(root, "candidates").value)
        read_candidates(out, arena, AT(root, "candidates"), loader);
    if (AT(root, "generator").value)
        out->proposer = read_generator(AT(root, "generator"), loader);
    READ_CHECK(root, out->candidates.count || out->proposer.graph, "a foundry needs candidates or a generator");
    if (is_search)
        read_search(out, root);
    else
        READ_CHECK(AT(root, "search"), !AT(root, "search").value, "this config is for `algal foundry search`");
    return reader.status;
}
