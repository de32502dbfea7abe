/* Calls ahead of the scheduler, against an executor that lets nobody go until enough calls are in. @tsan */
#include "kernel/manifest/manifest.h"
#include "kernel/os/system.h"
#include "tests/unit/values.h"

#include <stdatomic.h>

typedef struct crowd {
    size_t needed; /* how many calls must have started before any returns */
    atomic_size_t started;
    atomic_size_t running;
    atomic_size_t most_running;
    algal_cancel *cancel_when_full;
    buffer streamed;
    size_t notices;
} crowd;

static algal_status echo_item(algal_answer *out, void *context, const algal_request *request, const algal_call *call,
                              algal_error *err)
{
    crowd *self = context;
    size_t running = ++self->running;
    for (size_t most = self->most_running;
         running > most && !atomic_compare_exchange_weak(&self->most_running, &most, running);)
        continue;
    if (++self->started == self->needed && self->cancel_when_full)
        algal_cancel_request(self->cancel_when_full);
    bool cancelled = false;
    while (!cancelled && (self->started < self->needed || self->cancel_when_full))
        cancelled = !os_sleep_until(os_deadline_in(1), call->host->cancel);
    self->running--;
    if (cancelled)
        return FAIL(err, ALGAL_CANCELLED, "cancelled");

    algal_str item = json_str(JSON_GET(JSON_GET(request->context, "inputs"), "x"));
    if (str_is(item, "bad"))
        return FAIL(err, ALGAL_EFFECT_FAILED, "a bad item");
    call->host->observer.notify(call->host->observer.context, &(algal_event){ALGAL_EVENT_TEXT, .text = item});
    out->output = JSON(call->arena, STR_JOIN(call->arena, item, STR("'")));
    return ALGAL_OK;
}

static void watch(void *context, const algal_event *event)
{
    crowd *self = context;
    if (event->kind == ALGAL_EVENT_TEXT)
        buffer_add(&self->streamed, event->text);
    self->notices += event->kind == ALGAL_EVENT_NOTICE;
}

static const char two_calls[] = {
#embed "tests/unit/kernel/run/fixtures/two-calls.algal.json"
};

static const char for_each_item[] = {
#embed "tests/unit/kernel/run/fixtures/for-each-item.template.json"
    , '\0'};

/* Each item costs two calls, the second of which needs the first. */
static algal_receipt run_items(algal_arena *arena, crowd *self, unsigned jobs, const char *max_calls, const char *items)
{
    SCOPED_ERROR(err);
    const algal_manifest *child;
    const algal_manifest *root;
    ASSERT_OK(manifest_parse_text(&child, arena, (algal_str){two_calls, sizeof two_calls}, &err));
    algal_str text =
        str_replace(arena, str_of(for_each_item), STR("CHILD"), digest_str(arena, algal_manifest_digest(child)));
    ASSERT_OK(manifest_parse_text(&root, arena, str_replace(arena, text, STR("\"CALLS\""), str_of(max_calls)), &err));

    self->streamed.arena = arena;
    algal_executor executor = {
        .name = STR("model"), .kinds = ALGAL_EFFECT_AGENT, .concurrent = true, .execute = echo_item, .context = self};
    algal_host host = {.store = algal_store_open_memory(arena),
                       .executors = &executor,
                       .executor_count = 1,
                       .modules = &child,
                       .module_count = 1,
                       .observer = {.notify = watch, .context = self},
                       .cancel = self->cancel_when_full,
                       .jobs = jobs};
    algal_receipt receipt;
    ASSERT_OK(algal_run(&receipt, arena, &host, root,
                        parsed(arena, str_format(arena, "{\"in\":{\"items\":%s}}", items)), &err));
    return receipt;
}

static const char six_items[] = "[\"a\",\"b\",\"c\",\"a\",\"e\",\"f\"]";

TEST(calls_overlap_up_to_the_jobs_and_give_the_sequential_receipt_and_stream)
{
    SCOPED_ARENA(arena);
    crowd alone = {};
    crowd four = {.needed = 4};
    algal_receipt sequential = run_items(&arena, &alone, 1, "64", six_items);
    ck_assert(algal_json_equal(run_items(&arena, &four, 4, "64", six_items).json, sequential.json));
    ck_assert_int_eq(sequential.outcome, ALGAL_COMPLETE);
    ck_assert_uint_eq(four.most_running, 4);
    ck_assert_uint_eq(four.started, 12);
    ck_assert_uint_eq(four.notices, 0);
    ck_assert_str_eq(buffer_str(&four.streamed).ptr, "aa'bb'cc'aa'ee'ff'");
}

TEST(no_more_calls_start_than_the_budget_allows)
{
    SCOPED_ARENA(arena);
    crowd alone = {};
    crowd many = {.needed = 4};
    algal_receipt sequential = run_items(&arena, &alone, 1, "7", six_items);
    ck_assert(algal_json_equal(run_items(&arena, &many, 16, "7", six_items).json, sequential.json));
    ck_assert_int_eq(sequential.failure.code, ALGAL_BUDGET_EXHAUSTED);
    ck_assert_uint_eq(many.started, 7);
}

TEST(calls_that_a_failed_run_never_reached_are_reported)
{
    SCOPED_ARENA(arena);
    crowd three = {.needed = 3};
    algal_receipt receipt = run_items(&arena, &three, 3, "64", "[\"bad\",\"b\",\"c\"]");
    ck_assert_uint_eq(receipt.effects->count, 1);
    ck_assert_uint_eq(three.notices, 1);
    ck_assert_uint_eq(three.streamed.len, 0);
}

TEST(a_cancel_ends_every_call_and_suspends_the_run)
{
    SCOPED_ARENA(arena);
    SCOPED_ERROR(err);
    crowd stuck = {.needed = 3};
    ASSERT_OK(algal_cancel_new(&stuck.cancel_when_full, &arena, &err));
    ck_assert_int_eq(run_items(&arena, &stuck, 3, "64", six_items).outcome, ALGAL_SUSPENDED);
    ck_assert_uint_eq(stuck.running, 0);
}
