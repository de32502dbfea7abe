/*
 * What every model service has in common: finding the key, posting JSON, waiting when asked to, and turning a failure
 * into a status for the receipt and a remedy for the person. A service's own error text is never repeated, since it
 * can quote the key or the prompt.
 */
#pragma once

#include "adapters/credentials/providers.h"
#include "adapters/http/http.h"
#include "kernel/json/json.h"

typedef struct service {
    algal_str base_url;
    algal_str model;
    const provider *owner;    /* whose key is sent */
    const char *key_variable; /* when set, the only place where the key is looked for */
    const char *home;
    size_t max_response_bytes;
} service;

/* The base URL that requests go to: the service's own, unless its provider's variable names a loopback one. */
algal_str service_url(const service *target);

/* A refusal, as the service worded it. It is only ever searched. */
typedef struct service_fault {
    unsigned status; /* 0 when there was no refusal */
    algal_str words; /* the error's message, code, type and parameter, in upper case */
} service_fault;

bool fault_mentions(service_fault fault, const char *upper_case_words);
bool fault_is_context_overflow(service_fault fault);

/* One call to a service, which may take several requests. */
typedef struct service_call {
    const service *target;
    const algal_call *call;
    algal_arena *arena; /* for what need not outlive the call */
    int64_t deadline;
    http_response response;
    service_fault fault;
    bool has_key;
    algal_completion completion; /* after a failure */
} service_call;

/* Succeeds once a 2xx response has begun; its body may be up to `max_bytes` long. */
[[nodiscard]] algal_status service_post(service_call *exchange, const char *path, const algal_json *body,
                                        size_t max_bytes, algal_error *err);
/* The whole response, in `exchange->arena`. One that holds an `error` is a failure. */
[[nodiscard]] algal_status service_read_json(const algal_json **out, service_call *exchange, algal_error *err);

/* Makes the result of an HTTP call an effect's: a broken exchange may or may not have been served. */
[[nodiscard]] algal_status service_transport(service_call *exchange, algal_status status, algal_error *err);
/* Fails for an error that came inside a 200. */
[[nodiscard]] algal_status service_fail_with(service_call *exchange, const algal_json *error, algal_error *err);
/* The `error` of a reply or event, or nullptr. */
const algal_json *service_error_in(const algal_json *reply);

/* An effect's `usage`, in the call's arena, from whichever of these the reply had. */
const algal_json *service_usage(const service_call *exchange, const algal_json *model, const algal_json *tokens_in,
                                const algal_json *tokens_out);
/* What answers are cached under: the configuration, and where its requests really go. */
const algal_digest *service_identity(algal_arena *arena, const service *target, const algal_json *configuration);
