#include "kernel/application/session.h"

#include "kernel/application/shape.h"
#include "kernel/base/excerpt.h"

constexpr size_t REASON_CHARACTERS = 250;

void app_begin(application *self)
{
    self->name = self->stored_policy = JSON_NULL;
    self->batch = (store_batch){.arena = self->arena};
    ATTEMPT(self, shapes_load(&self->shapes, self->arena, self->err));
    if (self->policy && !app_check(self, self->policy, "host"))
        error_at(self->err, "the policy");
}

bool app_flush(application *self)
{
    ATTEMPT(self, store_commit(self->host->store, &self->batch, self->err));
    self->batch.changes.count = 0;
    return app_ok(self);
}

algal_status app_finish(application *self)
{
    app_flush(self);
    return self->status;
}

const algal_json *app_take_failure(application *self)
{
    algal_str text = text_clip(self->arena, algal_error_describe(self->arena, self->err), REASON_CHARACTERS);
    algal_error_free(self->err);
    *self->err = (algal_error){};
    self->status = ALGAL_OK;
    return JSON(self->arena, text);
}

/* ---- Records ---- */

bool app_check(application *self, const algal_json *value, const char *kind)
{
    return ATTEMPT(self, shape_check(self->shapes, kind, value, self->err));
}

static bool check_owner(application *self, const algal_json *record)
{
    const algal_json *owner = GET(record, "application");
    return AGREE(self, !is_some(owner) || !is_some(self->name) || same(owner, self->name),
                 "this record belongs to %.*s, not to %.*s", TEXT(owner), TEXT(self->name));
}

/* A record is cited many times in a session, and is read and checked once. */
typedef struct known_value {
    const algal_json *value;
    const char *kind; /* the shape that it was last found to have, or nullptr */
} known_value;

static known_value *remember(application *self, const algal_json *ref, known_value entry)
{
    known_value *kept = arena_copy(self->arena, &entry, sizeof entry);
    table_put(&self->known, self->arena, ref->string, kept);
    return kept;
}

static known_value *look_up(application *self, const algal_json *ref, const char *what)
{
    known_value *known = is_some(ref) ? table_get(&self->known, json_str(ref)) : nullptr;
    if (known || !app_check(self, ref, "digest"))
        return known;
    const algal_json *value = nullptr;
    ATTEMPT(self, store_get(&value, self->arena, self->host->store, STORE_VALUES, digest_in(ref), self->err));
    REQUIRE(self, value, ALGAL_STORE_MISS, "%s %.*s is not in the store", what, TEXT(ref));
    return value ? remember(self, ref, (known_value){.value = value}) : nullptr;
}

const algal_json *app_get(application *self, const algal_json *ref, const char *kind)
{
    known_value *known = look_up(self, ref, kind ? kind : "value");
    if (!known || !app_ok(self))
        return JSON_NULL;
    if (!kind)
        return known->value;
    if (!str_is(str_of(known->kind), kind) && app_check(self, known->value, kind))
        known->kind = kind;
    if (check_owner(self, known->value))
        return known->value;
    error_at(self->err, "%s %.*s", kind, TEXT(ref));
    return JSON_NULL;
}

const algal_json *app_record(application *self, const char *kind, const algal_json *body)
{
    if (!app_ok(self))
        return JSON_NULL;
    if (json_is(body, ALGAL_JSON_OBJECT) && !JSON_GET(body, "contract"))
        body = JSON_WITH(self->arena, body, MEMBER("contract", shape_contract(self->shapes, kind)));
    if (app_check(self, body, kind) && check_owner(self, body))
        return body;
    error_at(self->err, "%s", kind);
    return JSON_NULL;
}

static const algal_json *stage(application *self, store_space space, const algal_json *value)
{
    const algal_json *ref = ref_of(self, value);
    void **slot = table_slot(&self->staged, self->arena, str_format(self->arena, "%d%.*s", space, TEXT(ref)));
    if (!*slot)
        batch_add_object(&self->batch, space, value);
    *slot = self;
    return ref;
}

const algal_json *app_put(application *self, const char *kind, const algal_json *body)
{
    const algal_json *value = kind ? app_record(self, kind, body) : body;
    if (!app_ok(self))
        return JSON_NULL;
    const algal_json *ref = stage(self, STORE_VALUES, value);
    remember(self, ref, (known_value){value, kind});
    return ref;
}

const algal_json *app_store(application *self, const algal_json *input)
{
    return OBJECT(self, MEMBER("digest", app_put(self, nullptr, input)));
}

/* ---- Programs ---- */

const algal_json *app_put_program(application *self, const program *graph)
{
    if (!app_ok(self))
        return JSON_NULL;
    manifest_list closure = program_closure(self->arena, graph);
    EACH (manifest, closure)
        table_put(&self->programs, self->arena, stage(self, STORE_MANIFESTS, (*manifest)->json)->string,
                  (void *)*manifest);
    return ref_of(self, graph->manifest->json);
}

const algal_json *app_put_builtin(application *self, algal_str text)
{
    const algal_manifest *manifest = nullptr;
    const program *graph = nullptr;
    ATTEMPT(self, manifest_parse_text(&manifest, self->arena, text, self->err));
    ATTEMPT(self, program_compile(&graph, self->arena, self->host, manifest, 0, self->err));
    return app_put_program(self, graph);
}

const algal_manifest *app_manifest(application *self, const algal_json *ref)
{
    const algal_manifest *manifest = app_ok(self) ? table_get(&self->programs, json_str(ref)) : nullptr;
    if (!manifest)
        ATTEMPT(self, host_find_manifest(&manifest, self->arena, self->host, digest_in(ref), self->err));
    return REQUIRE(self, manifest, ALGAL_STORE_MISS, "manifest %.*s is not in the store", TEXT(ref)) ? manifest
                                                                                                     : nullptr;
}

const program *app_pure_program(application *self, const algal_json *ref)
{
    const algal_manifest *manifest = app_manifest(self, ref);
    if (!manifest)
        return nullptr;
    EACH (each, manifest->cells)
        REQUIRE(self,
                each->kind == CELL_INPUT || each->kind == CELL_CONST || each->kind == CELL_FN ||
                    each->kind == CELL_EXPR,
                ALGAL_CAPABILITY_DENIED,
                "%.*s has the %s cell %.*s; only input, const, fn and expr cells can be evaluated or migrate memory",
                STR_ARG(manifest->key), cell_kind_name(each->kind), STR_ARG(each->id));
    const program *graph = nullptr;
    return ATTEMPT(self, program_compile(&graph, self->arena, self->host, manifest, 0, self->err)) ? graph : nullptr;
}

/* ---- The application's own entries ---- */

bool app_select(application *self, const algal_json *name)
{
    if (app_check(self, name, "name") && AGREE(self, !is_some(self->name) || same(name, self->name),
                                               "the input names both %.*s and %.*s", TEXT(name), TEXT(self->name)))
        self->name = name;
    return app_ok(self);
}

const algal_json *app_select_by(application *self, const algal_json *ref, const char *kind)
{
    const algal_json *record = app_get(self, ref, kind);
    app_select(self, GET(record, "application"));
    return record;
}

bool app_lock(application *self)
{
    if (self->batch.lease)
        return app_ok(self);
    store_lease *lease = nullptr;
    algal_str name = str_format(self->arena, "applications/%.*s", TEXT(self->name));
    ATTEMPT(self, store_lock(&lease, self->arena, self->host->store, name, self->err));
    self->batch.lease = lease;
    /* The last holder may have moved the frontier. */
    self->stored_policy = JSON_NULL;
    return app_ok(self);
}

store_key app_key(application *self, const char *top, const char *below, algal_str name)
{
    return (store_key){STORE_RECORD, str_format(self->arena, "%s/%.*s%s", top, TEXT(self->name), below), name};
}

const algal_json *app_read(application *self, store_key key, const char *kind)
{
    const algal_json *record = nullptr;
    if (!ATTEMPT(self, store_read(&record, self->arena, self->host->store, key, self->err)) || !record)
        return JSON_NULL;
    if (app_check(self, record, kind) && check_owner(self, record))
        return record;
    error_at(self->err, "%.*s/%.*s", STR_ARG(key.shelf), STR_ARG(key.name));
    return JSON_NULL;
}

store_key app_policy_key(application *self)
{
    return app_key(self, "ext/applications", "", STR("policy"));
}

const algal_json *app_policy(application *self)
{
    if (!self->policy && !is_some(self->stored_policy))
        self->stored_policy = app_read(self, app_policy_key(self), "host");
    const algal_json *policy = or_else(self->policy, self->stored_policy);
    REQUIRE(self, same(GET(policy, "application"), self->name), ALGAL_CAPABILITY_DENIED,
            "no policy admits %.*s: give one with --policy, or create it from a definition", TEXT(self->name));
    return app_ok(self) ? policy : JSON_NULL;
}

const algal_json *app_admission(application *self)
{
    const algal_json *policy = app_policy(self);
    if (!app_ok(self))
        return JSON_NULL;
    return ref_of(self, OBJECT(self, MEMBER("contract", "algal.host-admission.v2"),
                               MEMBER("policy", ref_of(self, json_without(self->arena, policy, STR("frontier"))))));
}
