#include "adapters/models/service.h"

#include "adapters/credentials/credentials.h"
#include "adapters/http/url.h"
#include "kernel/base/text.h"
#include "kernel/os/system.h"
#include "kernel/run/run.h"

#include <stdlib.h>

constexpr size_t MAX_ERROR_BYTES = 65'536;
constexpr size_t MAX_MODEL_BYTES = 128;
constexpr int64_t FIRST_BACKOFF_MS = 500;
constexpr unsigned MAX_GUESSED_WAITS = 3;
constexpr unsigned MAX_ASKED_WAITS = 16;

algal_str service_url(const service *target)
{
    const char *variable = target->owner->url_variable;
    algal_str redirected = str_of(variable ? getenv(variable) : nullptr);
    return redirected.len ? redirected : target->base_url;
}

/* ---- Refusals ---- */

bool fault_mentions(service_fault fault, const char *upper_case_words)
{
    return str_contains(fault.words, str_of(upper_case_words));
}

static bool mentions_any(service_fault fault, const char *const *phrases)
{
    for (; *phrases; phrases++)
        if (fault_mentions(fault, *phrases))
            return true;
    return false;
}

#define MENTIONS(fault, ...) mentions_any((fault), (const char *const[]){__VA_ARGS__, nullptr})

bool fault_is_context_overflow(service_fault fault)
{
    return fault.status == 413 || MENTIONS(fault, "CONTEXT_LENGTH", "CONTEXT LENGTH", "CONTEXT SIZE", "CONTEXT_SIZE",
                                           "CONTEXT WINDOW", "PROMPT IS TOO LONG", "INPUT IS TOO LONG");
}

static bool is_out_of_credit(service_fault fault)
{
    return fault.status == 402 || MENTIONS(fault, "INSUFFICIENT_QUOTA", "CREDIT BALANCE");
}

static service_fault read_fault(algal_arena *arena, unsigned status, const algal_json *error)
{
    if (!json_is(error, ALGAL_JSON_OBJECT))
        return (service_fault){status, text_uppercase(arena, json_show(arena, error))};
    algal_str parts[] = {json_str(JSON_GET(error, "message")), json_str(JSON_GET(error, "code")),
                         json_str(JSON_GET(error, "type")), json_str(JSON_GET(error, "param")),
                         json_str(JSON_GET(error, "detail")),
                         /* OpenRouter relays what the model's own provider said. */
                         json_str(JSON_GET(JSON_GET(error, "metadata"), "raw"))};
    return (service_fault){status, text_uppercase(arena, str_join(arena, parts, COUNT_OF(parts), STR(" ")))};
}

static const char *key_remedy(algal_arena *arena, const service *target, bool has_key)
{
    if (target->key_variable)
        return str_format(arena, "the key was refused: put a valid one in %s", target->key_variable).ptr;
    if (!has_key)
        return str_format(arena, "it wants a key: run `algal auth %s`", target->owner->name).ptr;
    return str_format(arena, "the key was refused or has expired: see `algal auth %s --status`, and replace it",
                      target->owner->name)
        .ptr;
}

static const char *remedy_for(const service_call *exchange)
{
    algal_arena *arena = exchange->arena;
    const service *target = exchange->target;
    service_fault fault = exchange->fault;
    if (fault.status == 401 || (fault.status == 403 && !exchange->has_key) || MENTIONS(fault, "INVALID_API_KEY"))
        return key_remedy(arena, target, exchange->has_key);
    if (is_out_of_credit(fault))
        return "the account has no credit left: add some, or choose another provider with `algal setup`";
    if (fault_is_context_overflow(fault))
        return "send less, choose a larger model, or start the server with a larger context";
    if (MENTIONS(fault, "NOT SUPPORT TOOL", "SUPPORT TOOL USE", "--JINJA", "TOOL-CALL-PARSER"))
        return "tool calling is off for this model: choose one that has it, or start the server with it on";
    if (MENTIONS(fault, "MODEL") && (fault.status == 404 || MENTIONS(fault, "NOT FOUND", "NOT_FOUND", "VALID MODEL")))
        return str_format(arena, "unknown model %.*s: check its name, and that it is installed or open to this key",
                          STR_ARG(target->model))
            .ptr;
    if (fault.status == 404 || fault.status == 405)
        return "unknown model or path: check the model's name, and the base URL, which usually ends in /v1";
    if (fault.status == 403)
        return "access was denied: the key may not use this model, or moderation refused the input";
    if (fault.status == 429)
        return "the rate limit was reached: try again later, or with fewer --jobs";
    if (fault.status >= 300 && fault.status < 400)
        return "redirects are not followed: give the base URL that it redirects to";
    if (fault.status >= 400 && fault.status < 500 && fault.status != 408)
        return "the request was refused: the model may not take this cell's schema, tools or images";
    return "the service is failing or overloaded: try again later";
}

static algal_status fail_for_fault(service_call *exchange, algal_error *err)
{
    service_fault fault = exchange->fault;
    exchange->completion = ALGAL_DONE;
    if (fault_is_context_overflow(fault))
        algal_error_set(err, ALGAL_BUDGET_EXHAUSTED, "the context is too long for the model (HTTP %u)", fault.status);
    else if (fault.status == exchange->response.status)
        algal_error_set(err, ALGAL_EFFECT_FAILED, "provider returned HTTP %u", fault.status);
    else
        algal_error_set(err, ALGAL_EFFECT_FAILED, "provider reported error %u", fault.status);
    error_hint(err, "%.*s: %s", STR_ARG(url_origin(service_url(exchange->target))), remedy_for(exchange));
    return err->code;
}

const algal_json *service_error_in(const algal_json *reply)
{
    const algal_json *error = JSON_GET(reply, "error");
    return json_is(error, ALGAL_JSON_NULL) ? nullptr : error;
}

algal_status service_fail_with(service_call *exchange, const algal_json *error, algal_error *err)
{
    uint64_t status;
    if (!json_to_count(&status, JSON_GET(error, "code")) || status < 400 || status > 599)
        status = 500;
    exchange->fault = read_fault(exchange->arena, (unsigned)status, error);
    return fail_for_fault(exchange, err);
}

static void read_refusal(service_call *exchange)
{
    SCOPED_ERROR(ignored);
    const algal_json *body = nullptr;
    if (http_read_rest(&exchange->response, MAX_ERROR_BYTES, &ignored) != ALGAL_OK ||
        algal_json_parse(&body, exchange->arena, exchange->response.body, &ignored) != ALGAL_OK)
        body = JSON_NULL;
    const algal_json *error = service_error_in(body);
    exchange->fault = read_fault(exchange->arena, exchange->response.status, error ? error : body);
}

/* ---- Requests ---- */

algal_status service_transport(service_call *exchange, algal_status status, algal_error *err)
{
    if (status == ALGAL_OK)
        return ALGAL_OK;
    exchange->completion = exchange->response.sent ? ALGAL_UNKNOWN : ALGAL_NOT_RUN;
    if (status == ALGAL_IO_FAILED)
        err->code = ALGAL_EFFECT_FAILED;
    return err->code;
}

/* A problem with a key is put as a hint, because the message is recorded and must not name this machine's paths. */
static algal_status find_authorization(algal_str *out, const service_call *exchange, algal_error *err)
{
    const service *target = exchange->target;
    SCOPED_ERROR(cause);
    credential found = {};
    algal_status status = target->key_variable ? credential_from_variable(&found, target->key_variable, &cause)
                                               : credential_find(&found, exchange->arena, target->home, target->owner,
                                                                 exchange->call->host->cancel, &cause);
    if (status == ALGAL_CANCELLED)
        return error_move(err, &cause);
    if (status != ALGAL_OK)
        return FAIL_HINT(err, ALGAL_EFFECT_UNBOUND, algal_error_describe(exchange->arena, &cause).ptr,
                         "the provider's key cannot be used");
    if (found.key.ptr)
        *out = STR_JOIN(exchange->arena, STR("Bearer "), found.key);
    /* Of an endpoint that we do not know, only its answer shows whether it wants a key. */
    if (found.key.ptr || (!target->key_variable && !target->owner->variables[0]))
        return ALGAL_OK;

    algal_error_set(err, ALGAL_EFFECT_UNBOUND, "no key for the provider");
    if (target->key_variable)
        error_hint(err, "set %s", target->key_variable);
    else
        error_hint(err, "run `algal auth %s`, or set %s", target->owner->name, target->owner->variables[0]);
    return ALGAL_EFFECT_UNBOUND;
}

static algal_status check_url(const service *target, algal_error *err)
{
    algal_str url = service_url(target);
    SCOPED_ERROR(ignored);
    if (url.ptr == target->base_url.ptr || (url_is_loopback(url) && url_check_base(url, &ignored) == ALGAL_OK))
        return ALGAL_OK;
    return FAIL_HINT(err, ALGAL_EFFECT_UNBOUND, "a key goes only to its own provider or to this machine",
                     "%s is not a loopback URL", target->owner->url_variable);
}

/* How long to wait before asking again, or -1 if that would not help, or if the service may have done the work. */
static int64_t wait_for(const service_call *exchange, unsigned waits)
{
    service_fault fault = exchange->fault;
    bool transient = fault.status == 408 || fault.status == 409 || fault.status == 429 || fault.status >= 500;
    if (!transient || is_out_of_credit(fault) || fault_is_context_overflow(fault))
        return -1;
    int64_t asked = http_retry_after_ms(&exchange->response);
    if (asked >= 0)
        return waits < MAX_ASKED_WAITS ? asked : -1;
    bool timed_out_upstream = fault.status == 504 || fault.status == 524;
    return waits < MAX_GUESSED_WAITS && !timed_out_upstream ? FIRST_BACKOFF_MS << waits : -1;
}

static algal_status wait_or_fail(service_call *exchange, unsigned waits, algal_error *err)
{
    int64_t wait_ms = wait_for(exchange, waits);
    if (wait_ms < 0)
        return fail_for_fault(exchange, err);
    double seconds = (double)wait_ms / 1000;
    int64_t until = os_deadline_in(wait_ms);
    if (until >= exchange->deadline) {
        fail_for_fault(exchange, err);
        error_hint(err, "%s (a wait of %g s would pass the cell's deadline)", err->hint.ptr, seconds);
        return err->code;
    }
    algal_str notice = str_format(exchange->arena, "%.*s answered HTTP %u; waiting %g s to ask again",
                                  STR_ARG(url_origin(service_url(exchange->target))), exchange->fault.status, seconds);
    call_notify(exchange->call, (algal_event){ALGAL_EVENT_NOTICE, .text = notice});
    return os_sleep_until(until, exchange->call->host->cancel) ? ALGAL_OK : FAIL(err, ALGAL_CANCELLED, "cancelled");
}

algal_status service_post(service_call *exchange, const char *path, const algal_json *body, size_t max_bytes,
                          algal_error *err)
{
    exchange->completion = ALGAL_NOT_RUN;
    algal_str authorization = {};
    TRY(check_url(exchange->target, err));
    TRY(find_authorization(&authorization, exchange, err));
    exchange->has_key = authorization.ptr;
    http_request request = {
        .url = url_join(exchange->arena, service_url(exchange->target), str_of(path)),
        HTTP_HEADERS({"Content-Type", STR("application/json")}, {"Authorization", authorization}),
        .body = algal_json_text(exchange->arena, body),
        .max_bytes = max_bytes,
        .deadline = exchange->deadline,
        .cancel = exchange->call->host->cancel,
    };
    for (unsigned waits = 0;; waits++) {
        exchange->fault = (service_fault){};
        TRY(service_transport(exchange, http_open(&exchange->response, exchange->arena, &request, err), err));
        if (exchange->response.status / 100 == 2)
            break;
        read_refusal(exchange);
        TRY(wait_or_fail(exchange, waits, err));
    }
    exchange->completion = ALGAL_DONE;
    return ALGAL_OK;
}

algal_status service_read_json(const algal_json **out, service_call *exchange, algal_error *err)
{
    http_response *response = &exchange->response;
    TRY(service_transport(exchange, http_read_rest(response, exchange->target->max_response_bytes, err), err));
    if (json_parse_in_place(out, exchange->arena, response->body, JSON_MAX_VALUES, err) != ALGAL_OK)
        return FAIL_HINT(err, ALGAL_EFFECT_UNPARSEABLE, "check that the base URL is that of the service's API",
                         "provider reply is not JSON");
    const algal_json *error = service_error_in(*out);
    return error ? service_fail_with(exchange, error, err) : ALGAL_OK;
}

static const algal_json *count_or_none(algal_arena *arena, const algal_json *value)
{
    uint64_t count;
    return json_to_count(&count, value) && count < UINT64_C(1) << 53 ? JSON(arena, count) : nullptr;
}

const algal_json *service_usage(const service_call *exchange, const algal_json *model, const algal_json *tokens_in,
                                const algal_json *tokens_out)
{
    algal_arena *arena = exchange->call->arena;
    algal_str name = json_str(model);
    return JSON_OBJECT(arena, MEMBER("model", name.len && name.len <= MAX_MODEL_BYTES ? name : exchange->target->model),
                       MEMBER("tokensIn", count_or_none(arena, tokens_in)),
                       MEMBER("tokensOut", count_or_none(arena, tokens_out)));
}

const algal_digest *service_identity(algal_arena *arena, const service *target, const algal_json *configuration)
{
    algal_digest identity = algal_json_digest(JSON_WITH(arena, configuration, MEMBER("url", service_url(target))));
    return arena_copy(arena, &identity, sizeof identity);
}
