/*
 * libalgal runs an organism (a typed graph of cells) against a host (the executors, tools and store that a person
 * has admitted) and returns a receipt that replays offline.
 *
 * Three rules hold throughout:
 * - A function that can fail returns an algal_status, writes its result through the first parameter and explains a
 *   failure in the last.
 * - Results live in the arena that the caller passes, and are released with it.
 * - There is no global state. An arena belongs to one thread at a time; finished values may be read by any.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define ALGAL_VERSION "0.1.0"

#pragma GCC visibility push(default)

/* ---- Memory and text ---- */

/* A zeroed arena is empty and ready. Every input is bounded, so running out of memory aborts the process. */
typedef struct algal_arena {
    struct algal_arena_block *blocks;
    struct algal_arena_cleanup *cleanups;
    char *next;
    size_t left;
    size_t chunk_size;
} algal_arena;

/* Releases everything in the arena and leaves it empty. */
void algal_arena_free(algal_arena *arena);

/* A view of bytes. It may hold NUL and need not end in one. A null `ptr` means "absent". */
typedef struct algal_str {
    const char *ptr;
    size_t len;
} algal_str;

#define ALGAL_STR(literal) ((algal_str){"" literal, sizeof(literal) - 1})

typedef struct algal_json algal_json;

/* ---- Errors ---- */

/* The codes that a receipt may hold. */
#define ALGAL_RECORDABLE_CODES(X)                                                                                      \
    X(PARSE_FAILED)                                                                                                    \
    X(MANIFEST_INVALID)                                                                                                \
    X(GRAPH_CYCLE)                                                                                                     \
    X(TYPE_MISMATCH)                                                                                                   \
    X(GUARD_INVALID)                                                                                                   \
    X(SCORER_INVALID)                                                                                                  \
    X(AXIS_INVALID)                                                                                                    \
    X(INTERFACE_MISMATCH)                                                                                              \
    X(DEPTH_EXCEEDED)                                                                                                  \
    X(INPUT_MISSING)                                                                                                   \
    X(FN_UNKNOWN)                                                                                                      \
    X(FN_FAILED)                                                                                                       \
    X(EXPR_FAILED)                                                                                                     \
    X(TOOL_UNKNOWN)                                                                                                    \
    X(TOOL_FAILED)                                                                                                     \
    X(EFFECT_FAILED)                                                                                                   \
    X(EFFECT_UNPARSEABLE)                                                                                              \
    X(EFFECT_UNBOUND)                                                                                                  \
    X(EFFECT_SUSPENDED)                                                                                                \
    X(CAPABILITY_DENIED)                                                                                               \
    X(MAILBOX_FULL)                                                                                                    \
    X(BUDGET_EXHAUSTED)                                                                                                \
    X(STUCK)                                                                                                           \
    X(STORE_MISS)                                                                                                      \
    X(DIGEST_MISMATCH)                                                                                                 \
    X(RECEIPT_MISMATCH)                                                                                                \
    X(IO_FAILED)                                                                                                       \
    X(INTERNAL)

/* The codes that only a host sees. */
#define ALGAL_HOST_CODES(X) X(VERIFY_FAILED) X(RECOVERY_BLOCKED) X(CANCELLED)

typedef enum algal_status {
    ALGAL_OK,
#define ALGAL_CODE(name) ALGAL_##name,
    ALGAL_RECORDABLE_CODES(ALGAL_CODE) ALGAL_HOST_CODES(ALGAL_CODE)
#undef ALGAL_CODE
} algal_status;

/* Start with a zeroed error and release it with algal_error_free. It owns its text. */
typedef struct algal_error {
    algal_status code;
    algal_str message;            /* what went wrong; the only text that a receipt records */
    algal_str place;              /* where, such as `triage.algal.json: cells[2].kind` */
    algal_str hint;               /* the cause or remedy, for a person */
    const algal_json *diagnostic; /* the structured form of a source error */
    algal_arena storage;
} algal_error;

const char *algal_status_name(algal_status code);
[[gnu::format(printf, 3, 4)]] void algal_error_set(algal_error *err, algal_status code, const char *format, ...);
/* Place, message and hint as one text. */
algal_str algal_error_describe(algal_arena *arena, const algal_error *err);
void algal_error_free(algal_error *err);

/* ---- Digests ---- */

typedef struct algal_digest {
    uint8_t bytes[32];
} algal_digest;

/* `sha256:` and 64 hex digits, NUL-terminated. */
typedef struct algal_digest_text {
    char text[72];
} algal_digest_text;

algal_digest_text algal_digest_format(algal_digest digest);
[[nodiscard]] bool algal_digest_parse(algal_digest *out, algal_str text);

/* ---- JSON ---- */

typedef enum algal_json_kind : uint8_t {
    ALGAL_JSON_NULL,
    ALGAL_JSON_BOOL,
    ALGAL_JSON_NUMBER,
    ALGAL_JSON_STRING,
    ALGAL_JSON_ARRAY,
    ALGAL_JSON_OBJECT,
} algal_json_kind;

typedef struct algal_member {
    algal_str key;
    const algal_json *value;
} algal_member;

/* Values are immutable and shared: a container points at its children, which must live as long as it does. */
struct algal_json {
    algal_json_kind kind;
    bool boolean;
    uint16_t height; /* levels below this value */
    uint32_t nodes;  /* values within, this one included */
    size_t size;     /* bytes of canonical text */
    union {
        struct {
            double number;
            const char *spelling; /* `size` bytes */
        };
        algal_str string;
        struct {
            size_t count;
            union {
                const algal_json *const *items;
                const algal_member *members; /* in canonical order */
            };
        };
    };
    /* The largest string or key, array and object anywhere within, so that limits are checked without a walk. */
    uint32_t longest_string;
    uint16_t longest_array;
    uint16_t longest_object;
    struct algal_json_memo *memo;
};

const algal_json *algal_json_null(void);
const algal_json *algal_json_bool(bool value);
/* `value` must be finite. */
const algal_json *algal_json_number(algal_arena *arena, double value);
/* Copies the text, with U+FFFD in place of anything that is not UTF-8. */
const algal_json *algal_json_string(algal_arena *arena, algal_str text);
const algal_json *algal_json_array(algal_arena *arena, const algal_json *const *items, size_t count);
/* Members come in any order. Of equal keys the last wins, and a null `value` pointer is left out. Keys are borrowed. */
const algal_json *algal_json_object(algal_arena *arena, const algal_member *members, size_t count);

/* The member, or nullptr when there is none or `object` is not an object. */
const algal_json *algal_json_get(const algal_json *object, algal_str key);
bool algal_json_equal(const algal_json *a, const algal_json *b);

/* Strict RFC 8259. The result does not refer to `text`. */
[[nodiscard]] algal_status algal_json_parse(const algal_json **out, algal_arena *arena, algal_str text,
                                            algal_error *err);
/* The canonical text, NUL-terminated. */
algal_str algal_json_text(algal_arena *arena, const algal_json *value);
/* SHA-256 of the canonical text. */
algal_digest algal_json_digest(const algal_json *value);

/* ---- Cancellation ---- */

typedef struct algal_cancel algal_cancel;

[[nodiscard]] algal_status algal_cancel_new(algal_cancel **out, algal_arena *arena, algal_error *err);
/* Safe from any thread and from a signal handler. */
void algal_cancel_request(algal_cancel *cancel);
/* A null token is never cancelled. */
bool algal_cancel_requested(const algal_cancel *cancel);
/* A descriptor to poll: readable from the request on. It is -1, which poll ignores, for a null token. */
int algal_cancel_fd(const algal_cancel *cancel);

/* ---- Ports and manifests ---- */

typedef enum algal_port_type : uint8_t {
    ALGAL_PORT_JSON,
    ALGAL_PORT_TEXT,
    ALGAL_PORT_CHOICE,
    ALGAL_PORT_REF,
    ALGAL_PORT_CAP,
} algal_port_type;

typedef struct algal_port {
    algal_str name;
    algal_port_type type;
    bool optional;
    bool many;
    const algal_json *labels; /* choice: an array of strings, or nullptr for any string */
    const algal_json *schema; /* json: nullptr for any value */
    algal_str capability;     /* cap: its class */
} algal_port;

/* Sorted by name. */
typedef struct algal_ports {
    const algal_port *items;
    size_t count;
} algal_ports;

typedef struct algal_signature {
    algal_ports inputs;
    algal_ports outputs;
    uint32_t cost;
    bool writes;             /* tools only */
    size_t max_output_bytes; /* tools only */
} algal_signature;

typedef struct algal_manifest algal_manifest;

/* Checks the shape of an `algal.organism.v1` document and brings it to normal form. */
[[nodiscard]] algal_status algal_manifest_parse(const algal_manifest **out, algal_arena *arena,
                                                const algal_json *document, algal_error *err);
algal_digest algal_manifest_digest(const algal_manifest *manifest);

/* ---- Stores ---- */

/* A store may be used by several threads at once. It closes with the arena that it was opened in. */
typedef struct algal_store algal_store;

algal_store *algal_store_open_memory(algal_arena *arena);
/* Nothing is created on disk until the first write. */
[[nodiscard]] algal_status algal_store_open_folder(algal_store **out, algal_arena *arena, const char *path,
                                                   algal_error *err);

/* ---- Observers ---- */

typedef enum algal_event_kind : uint8_t {
    ALGAL_EVENT_CELL_START,   /* text: the cell's kind */
    ALGAL_EVENT_CELL_END,     /* text: the status; value: the cell's record. A skipped cell has no start */
    ALGAL_EVENT_EFFECT_START, /* text: the effect's kind, or the tool's name; value: the request */
    ALGAL_EVENT_EFFECT_END,   /* text: as at the start; value: the effect's record; error: why it failed, if live */
    ALGAL_EVENT_TEXT,         /* text: the next piece of an answer */
    ALGAL_EVENT_THOUGHT,      /* text: the next piece of a model's reasoning */
    ALGAL_EVENT_NOTICE,       /* text: something that a person should know, such as a wait */
    ALGAL_EVENT_UPDATE,       /* value: an update from a delegate or tool, opaque to the kernel */
} algal_event_kind;

/* Valid during the call only. */
typedef struct algal_event {
    algal_event_kind kind;
    algal_str path; /* of the cell */
    algal_str text;
    const algal_json *value;
    const algal_error *error;
    bool replayed; /* EFFECT_END: the record came from a checkpoint or a journal, and nothing was called */
} algal_event;

typedef struct algal_question {
    algal_str path;
    algal_str prompt;
    const algal_json *subject;    /* what is being approved */
    const algal_json *labels;     /* the answers on offer: an array of strings */
    const algal_json *permission; /* a delegate's own request, opaque to the kernel; nullptr for a gate */
} algal_question;

/* Either function may be null. */
typedef struct algal_observer {
    void (*notify)(void *context, const algal_event *event);
    /* Gives the index of the chosen label. ALGAL_EFFECT_SUSPENDED leaves the question open. */
    algal_status (*ask)(size_t *out, void *context, const algal_question *question, algal_error *err);
    void *context;
} algal_observer;

/* ---- Executors, tools and functions ---- */

typedef struct algal_host algal_host;

typedef enum algal_effect_kind : uint8_t {
    ALGAL_EFFECT_AGENT = 1,
    ALGAL_EFFECT_CLASSIFIER = 2,
    ALGAL_EFFECT_GATE = 4,
    ALGAL_EFFECT_DECIDE = 8,
    ALGAL_EFFECT_RECALL = 16,
} algal_effect_kind;

constexpr unsigned ALGAL_EVERY_EFFECT = 31;

/* An `algal.effect.v1` request. All of it is hashed. */
typedef struct algal_request {
    const algal_json *json; /* the whole request; the other members are views of it */
    algal_effect_kind kind;
    algal_str cell_id;
    algal_str prompt;
    const algal_json *context;
    const algal_json *output;    /* the contract that the answer must meet */
    const algal_json *route;     /* or nullptr */
    const algal_json *questions; /* decide only */
    const algal_json *recall;    /* recall only */
} algal_request;

/* A tool or function that a cell's model may call, by answering `{"tool":NAME,"inputs":{...}}`. */
typedef struct algal_offer {
    algal_str name;
    algal_str description;
    const algal_signature *signature;
} algal_offer;

constexpr int64_t ALGAL_NO_TIMEOUT = -1;

/* What an executor or tool knows beside its request. None of it is hashed. */
typedef struct algal_call {
    algal_arena *arena; /* for the answer */
    const algal_host *host;
    algal_str path;    /* of the cell */
    algal_str process; /* absent in a plain run */
    algal_digest request_digest;
    algal_digest idempotency_key;
    int64_t timeout_ms;
    size_t max_output_bytes;
    const algal_offer *offers;
    size_t offer_count;
} algal_call;

/* What is known of a call that failed. */
typedef enum algal_completion : uint8_t {
    ALGAL_DONE,    /* it ran, and was seen to end */
    ALGAL_NOT_RUN, /* it never started */
    ALGAL_UNKNOWN, /* it may or may not have had its effect */
} algal_completion;

/* Arrives zeroed. */
typedef struct algal_answer {
    const algal_json *output;    /* on success */
    algal_str executor;          /* on success, the name to record when it is not the executor's own */
    const algal_json *usage;     /* `{model?,tokensIn?,tokensOut?}`, or nullptr */
    const algal_json *wake;      /* with ALGAL_EFFECT_SUSPENDED, an array of capability handles to wait on */
    algal_completion completion; /* on failure */
} algal_answer;

/* Who answers a cell. `execute` blocks, and returns ALGAL_CANCELLED soon after the host's token is cancelled. */
typedef struct algal_executor {
    algal_str name;
    unsigned kinds;                     /* the algal_effect_kind values that it serves */
    bool side_effects;                  /* an unknown outcome is never issued again */
    bool never_retry;                   /* a cell's `retry` does not apply */
    bool any_route;                     /* it takes the routes that name no executor */
    bool untimed;                       /* the default deadline does not apply */
    bool concurrent;                    /* calls are independent, and may run at once on several threads */
    const algal_digest *configuration;  /* recorded with each effect, unless null */
    const algal_digest *cache_identity; /* answers may be cached under it, unless null */
    algal_status (*execute)(algal_answer *out, void *context, const algal_request *request, const algal_call *call,
                            algal_error *err);
    void *context;
} algal_executor;

/* A host tool. Its inputs are checked against the signature before `call`, and its outputs after. */
typedef struct algal_tool {
    algal_str name;
    algal_str description;
    algal_signature signature;
    bool repeatable; /* a write that is nevertheless safe to issue again under the same idempotency key */
    bool untimed;    /* the default deadline does not apply */
    const algal_digest *configuration; /* ties a journal entry to this implementation, unless null */
    algal_status (*call)(algal_answer *out, void *context, const algal_json *inputs, const algal_call *call,
                         algal_error *err);
    void *context;
} algal_tool;

typedef struct algal_function_result {
    const algal_json *outputs; /* an object of ports */
    uint64_t extra_cost;
} algal_function_result;

/* A pure function. Nothing of it is recorded: replay calls it again. */
typedef struct algal_function {
    algal_str name;
    algal_str description;
    algal_signature signature;
    algal_status (*call)(algal_function_result *out, algal_arena *arena, const algal_json *inputs, algal_error *err);
} algal_function;

/* Where a child organism that the store lacks can be fetched from. */
typedef struct algal_transport {
    algal_str name;
    /* Gives the bundle whose root is `root`, or nullptr when there is none. */
    algal_status (*fetch)(const algal_json **out, void *context, algal_arena *arena, algal_digest root,
                          const algal_cancel *cancel, algal_error *err);
    void *context;
} algal_transport;

/* Answers from a table keyed by request digest or cell id, in which an array is a queue. */
[[nodiscard]] algal_status algal_executor_scripted(algal_executor *out, algal_arena *arena, algal_str name,
                                                   const algal_json *responses, algal_error *err);
/* Puts gates to the host's observer, and suspends the run when nobody answers. */
algal_executor algal_executor_person(void);

/* What a person has admitted. Only `store` is required. */
struct algal_host {
    algal_store *store;
    const algal_executor *executors; /* in routing order */
    size_t executor_count;
    const algal_tool *tools;
    size_t tool_count;
    const algal_function *functions; /* beside the built-in ones */
    size_t function_count;
    const algal_transport *transports;
    size_t transport_count;
    const algal_manifest *const *modules; /* children to find ahead of the store */
    size_t module_count;
    algal_observer observer;
    const algal_cancel *cancel;
    const char *workspace;       /* where coding agents and commands work, in place of their own folder; or nullptr */
    const char *const *withheld; /* environment variables that those do not get, ending in nullptr; or nullptr */
    bool cache_effects;
    unsigned jobs;      /* how many independent model calls may run at once; 0 means 1 */
    int64_t timeout_ms; /* a limit on untimed executors and tools; 0 means none */
};

/* ---- Runs and receipts ---- */

typedef enum algal_outcome : uint8_t { ALGAL_COMPLETE, ALGAL_FAILED, ALGAL_SUSPENDED, ALGAL_RUN_STUCK } algal_outcome;

typedef struct algal_work {
    uint64_t steps;
    uint64_t agent_calls;
    uint64_t units;
} algal_work;

typedef struct algal_failure {
    algal_status code; /* ALGAL_OK when the run did not fail */
    algal_str message;
    algal_str path;
} algal_failure;

/* An `algal.run.v1` document, and views of it. A store files it under algal_json_digest(json). */
typedef struct algal_receipt {
    const algal_json *json;
    algal_digest digest; /* of the document without its `digest` member */
    algal_digest manifest_digest;
    algal_str manifest_key;
    algal_outcome outcome;
    algal_work work;
    algal_failure failure;
    const algal_json *args;
    const algal_json *cells;
    const algal_json *effects;
} algal_receipt;

typedef struct algal_verdict {
    bool ok;
    algal_digest digest; /* of the replay */
    algal_outcome outcome;
    const algal_json *mismatches; /* an array of strings */
} algal_verdict;

/* Runs an organism with `{cell:{port:value}}` arguments, or none. A run that fails still returns ALGAL_OK and a
 * receipt. */
[[nodiscard]] algal_status algal_run(algal_receipt *out, algal_arena *arena, const algal_host *host,
                                     const algal_manifest *manifest, const algal_json *args, algal_error *err);
/* Verifies `checkpoint`, then runs again with its finished effects replayed and the rest live. */
[[nodiscard]] algal_status algal_resume(algal_receipt *out, algal_arena *arena, const algal_host *host,
                                        const algal_manifest *manifest, const algal_receipt *checkpoint,
                                        algal_error *err);
/* Replays a receipt. No executor, tool or transport is called, and the store is not changed. */
[[nodiscard]] algal_status algal_verify(algal_verdict *out, algal_arena *arena, const algal_host *host,
                                        const algal_manifest *manifest, const algal_receipt *receipt, algal_error *err);

/* Checks the shape of a receipt, but not its digest. */
[[nodiscard]] algal_status algal_receipt_read(algal_receipt *out, const algal_json *document, algal_error *err);
/* The interface outputs that the run produced, as an object. */
const algal_json *algal_receipt_outputs(algal_arena *arena, const algal_manifest *manifest,
                                        const algal_receipt *receipt);
/* Stores the manifest, its children and the receipt, and gives the digest that the receipt is filed under. */
[[nodiscard]] algal_status algal_receipt_save(algal_digest *out, const algal_host *host, const algal_manifest *manifest,
                                              const algal_receipt *receipt, algal_error *err);
const char *algal_outcome_name(algal_outcome outcome);

#pragma GCC visibility pop
