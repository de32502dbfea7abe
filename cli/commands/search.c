#include "cli/output.h"
#include "cli/recall.h"
#include "kernel/base/text.h"
#include "kernel/memory/words.h"

constexpr size_t QUERY_MAX_BYTES = 8192;

static algal_status search(cli *app, algal_error *err)
{
    algal_arena *arena = app->arena;
    algal_str query = text_repair(arena, str_of(cli_operand(app, 0)));
    uint64_t k = 8;
    recall_index index;
    embedder model;
    hit_list hits;
    if (query.len == 0 || query.len > QUERY_MAX_BYTES)
        return FAIL(err, ALGAL_PARSE_FAILED, "a query has 1 to %zu bytes", QUERY_MAX_BYTES);
    TRY(cli_number(&k, app, "limit", 1, 64, err));
    TRY(cli_index(&index, &model, app, err));
    TRY(index_search(&hits, arena, index.folder, model, query, k, err));
    app->negative = hits.count == 0;

    vocabulary words = vocabulary_of(arena, query);
    json_items records = {};
    EACH (hit, hits) {
        algal_str snippet = vocabulary_snippet(arena, &words, hit->text);
        PUSH(arena, &records,
             JSON_OBJECT(arena, MEMBER("score", hit->score), MEMBER("source", hit->source), MEMBER("seq", hit->seq),
                         MEMBER("snippet", snippet)));
        if (app->for_people) {
            cli_say(stdout, STYLE_BOLD, "%.*s", STR_ARG(hit->source));
            cli_say(stdout, STYLE_DIM, "  passage %zu, score %.2f\n", hit->seq, hit->score);
            cli_say(stdout, STYLE_PLAIN, "  %.*s\n", STR_ARG(snippet));
        }
    }
    if (!app->for_people)
        return cli_print(app, JSON_OBJECT(arena, MEMBER("query", query), MEMBER("hits", json_array_of(arena, records))),
                         err);
    if (hits.count == 0)
        cli_say(stdout, STYLE_DIM, "nothing is indexed with this embedder: run `algal index --docs DIR`\n");
    return ALGAL_OK;
}

static const cli_option options[] = {
    {.name = "limit", .value = "N", .help = "how many passages to show (default: 8)", .letter = 'k'},
    {},
};

const cli_command cli_command_search = {
    .name = "search",
    .operands = "QUERY",
    .summary = "Find the indexed passages that best match a query",
    .details = "The exit status is 1 when nothing is indexed.",
    .example = "algal search 'retry after a timeout' -k 3",
    .options = CLI_OPTIONS(options, cli_embedder_options),
    .run = search,
    .topic = CLI_LEARNING,
};
