#include "adapters/http/http.h"
#include "adapters/http/url.h"
#include "cli/keys.h"
#include "cli/output.h"
#include "cli/setup/setup.h"
#include "kernel/os/child.h"
#include "kernel/os/system.h"

#include <stdlib.h>

#define OLLAMA_URL "http://localhost:11434/v1"

constexpr size_t MAX_LISTED_MODELS = 20;
constexpr size_t MAX_LIST_BYTES = 4'194'304;
constexpr int64_t LIST_TIMEOUT_MS = 5000;

/* ---- Asking ---- */

/* An empty answer takes `fallback`, or without one asks again. */
static algal_status ask_text(algal_str *out, cli *app, const char *question, const char *fallback, algal_error *err)
{
    algal_str prompt =
        fallback ? str_format(app->arena, "%s [%s]: ", question, fallback) : str_format(app->arena, "%s: ", question);
    do {
        *out = cli_ask(app, prompt.ptr);
        if (!out->ptr)
            return FAIL_HINT(err, ALGAL_CANCELLED, "to set up without questions, see `algal setup --help`",
                             "setup was not finished");
        if (!out->len)
            *out = str_of(fallback);
    } while (!out->len);
    return ALGAL_OK;
}

static algal_status ask_yes(bool *out, cli *app, const char *question, bool usually, algal_error *err)
{
    algal_str answer;
    do
        TRY(ask_text(&answer, app, str_format(app->arena, "%s (y/n)", question).ptr, usually ? "y" : "n", err));
    while (!strchr("yYnN", answer.ptr[0]));
    *out = strchr("yY", answer.ptr[0]);
    return ALGAL_OK;
}

/* The position, from 0, that the answer picks in a numbered list; `count` if it picks none. */
static size_t pick(algal_str answer, size_t count)
{
    char *end;
    size_t number = strtoul(answer.ptr, &end, 10);
    return *end || !number || number > count ? count : number - 1;
}

/* ---- Models ---- */

typedef struct endpoint_survey {
    str_list models;
    bool wants_key;
} endpoint_survey;

static endpoint_survey survey(cli *app, algal_str url)
{
    SCOPED_ERROR(problem);
    endpoint_survey found = {};
    http_request request = {.url = url_join(app->arena, url, STR("/models")),
                            .max_bytes = MAX_LIST_BYTES,
                            .deadline = os_deadline_in(LIST_TIMEOUT_MS),
                            .cancel = app->cancel};
    http_response response;
    const algal_json *list;
    if (http_fetch(&response, app->arena, &request, &problem) != ALGAL_OK) {
        cli_say(stderr, STYLE_WARN, "%s\n", algal_error_describe(app->arena, &problem).ptr);
        return found;
    }
    if (algal_json_parse(&list, app->arena, response.body, &problem) == ALGAL_OK)
        EACH_ITEM (model, JSON_GET(list, "data"))
            if (json_str(JSON_GET(*model, "id")).len && found.models.count < MAX_LISTED_MODELS)
                PUSH(app->arena, &found.models, json_str(JSON_GET(*model, "id")));

    /* llama.cpp lists its models to anyone, so only an empty request shows whether a key is wanted. */
    request.url = url_join(app->arena, url, STR("/chat/completions"));
    request.body = STR("{}");
    found.wants_key = http_fetch(&response, app->arena, &request, &problem) == ALGAL_OK &&
                      (response.status == 401 || response.status == 403);
    return found;
}

/* Finishes a chat model's entry, and adds it. */
static algal_status ask_model(setup_plan *plan, cli *app, const algal_json *entry, str_list models, const char *usual,
                              algal_error *err)
{
    for (size_t i = 0; i < models.count; i++)
        cli_say(stderr, STYLE_PLAIN, "  %zu. %.*s\n", i + 1, STR_ARG(models.items[i]));
    algal_str model;
    TRY(ask_text(&model, app, "Which model", models.count ? "1" : usual, err));
    if (pick(model, models.count) < models.count)
        model = models.items[pick(model, models.count)];
    bool decides;
    TRY(ask_yes(&decides, app, "Let it answer `decide` cells too, with probabilities that it reports itself?", false,
                err));
    setup_add(plan, app->arena,
              JSON_WITH(app->arena, entry, MEMBER("model", model), MEMBER_IF(decides, "decide", decides)));
    return ALGAL_OK;
}

static algal_status ask_key(cli *app, const provider *owner, algal_error *err)
{
    credential found = {};
    TRY(credential_find(&found, app->arena, app->home, owner, app->cancel, err));
    if (!found.key.ptr)
        return cli_ask_key(&found, app, owner, err);
    bool keep = false;
    if (strcmp(found.source, "env") == 0)
        TRY(ask_yes(&keep, app, "An editor may not see your shell's variables. Store the key for it?", true, err));
    return keep ? credential_store(&found, app->arena, app->home, owner, found.key, err) : ALGAL_OK;
}

static algal_status ask_endpoint(setup_plan *plan, cli *app, algal_error *err)
{
    algal_str url;
    for (;;) {
        SCOPED_ERROR(problem);
        TRY(ask_text(&url, app, "Its base URL", OLLAMA_URL, err));
        if (url_check_base(url, &problem) == ALGAL_OK)
            break;
        cli_say(stderr, STYLE_WARN, "%s\n", algal_error_describe(app->arena, &problem).ptr);
    }
    endpoint_survey found = survey(app, url);
    if (!found.wants_key && !url_is_loopback(url))
        TRY(ask_yes(&found.wants_key, app, "Does it need a key?", true, err));
    if (found.wants_key)
        TRY(ask_key(app, provider_of_endpoint(app->arena, url), err));
    const algal_json *entry = JSON_OBJECT(app->arena, MEMBER("kind", "openai"), MEMBER("baseUrl", url));
    return ask_model(plan, app, entry, found.models, nullptr, err);
}

static algal_status ask_provider(setup_plan *plan, cli *app, const provider *owner, algal_error *err)
{
    TRY(ask_key(app, owner, err));
    const algal_json *entry = JSON_OBJECT(app->arena, MEMBER("kind", owner->name));
    if (owner == &provider_jev) {
        setup_add(plan, app->arena, entry);
        return ALGAL_OK;
    }
    if (owner != &provider_gateway)
        entry = JSON_OBJECT(app->arena, MEMBER("kind", "openai"), MEMBER("baseUrl", owner->base_url));
    return ask_model(plan, app, entry, (str_list){}, owner == &provider_openai ? "gpt-5-mini" : "openai/gpt-5-mini",
                     err);
}

static algal_status ask_agent(setup_plan *plan, cli *app, const coding_preset *preset, algal_error *err)
{
    bool install = false;
    if (!setup_find_agent(app, preset) && preset->program.package) {
        algal_str question = str_format(app->arena, "%s speaks to ALGAL through %s. Install that with npm?",
                                        preset->title, preset->program.package);
        TRY(ask_yes(&install, app, question.ptr, true, err));
    }
    return setup_add_agent(plan, app, preset, install, err);
}

/* ---- The menu ---- */

typedef struct offer {
    const char *title;
    const char *note;
    const provider *owner;       /* a service, or */
    const coding_preset *preset; /* a coding agent, or else any endpoint */
} offer;

typedef LIST(offer) offer_list;

static void offer_providers(offer_list *offers, cli *app, bool having_key)
{
    for (const provider *const *owner = providers; *owner; owner++) {
        SCOPED_ERROR(reported_if_chosen);
        credential found = {};
        (void)credential_find(&found, app->arena, app->home, *owner, app->cancel, &reported_if_chosen);
        if (having_key != (found.key.ptr != nullptr))
            continue;
        const char *note = having_key ? str_format(app->arena, "key found in %s", found.location).ptr : "needs a key";
        if (*owner == &provider_jev)
            note = str_format(app->arena, "%s; for classifier and decide cells only", note).ptr;
        PUSH(app->arena, offers, (offer){(*owner)->title, note, .owner = *owner});
    }
}

/* What is ready to use comes first. */
static offer_list find_offers(cli *app)
{
    offer_list offers = {};
    for (const coding_preset *preset = coding_presets; preset->title; preset++) {
        const char *path = setup_find_agent(app, preset);
        if (path || (preset->product && child_find_program(app->arena, preset->product)))
            PUSH(app->arena, &offers, (offer){preset->title, path ? path : "needs its ACP adapter", .preset = preset});
    }
    offer_providers(&offers, app, true);
    PUSH(app->arena, &offers, (offer){"A server of your own", .note = "Ollama, llama.cpp, vLLM or any like OpenAI's"});
    offer_providers(&offers, app, false);
    return offers;
}

algal_status setup_ask(setup_plan *out, cli *app, algal_error *err)
{
    offer_list offers = find_offers(app);
    cli_say(stderr, STYLE_BOLD, "Who should do the work?\n");
    for (size_t i = 0; i < offers.count; i++) {
        cli_say(stderr, STYLE_PLAIN, "  %zu. %-22s", i + 1, offers.items[i].title);
        cli_say(stderr, STYLE_DIM, "%s\n", offers.items[i].note);
    }
    algal_str answer;
    do
        TRY(ask_text(&answer, app, "Number", "1", err));
    while (pick(answer, offers.count) == offers.count);

    const offer *chosen = &offers.items[pick(answer, offers.count)];
    if (chosen->preset)
        return ask_agent(out, app, chosen->preset, err);
    return chosen->owner ? ask_provider(out, app, chosen->owner, err) : ask_endpoint(out, app, err);
}
