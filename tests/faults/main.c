/*
 * faults PLAN FOLDER: takes one process through three generations, again and again, with the plan's fault at each
 * call to the disk in turn. A client that is interrupted starts again and repeats only what it saw no answer to.
 * It prints how many faults it tried and how many left a write to be settled, or else the first broken promise.
 */
#include "kernel/manifest/manifest.h"
#include "kernel/manifest/ports.h"
#include "kernel/process/events.h"
#include "kernel/process/mailbox.h"
#include "kernel/process/process.h"
#include "tests/faults/disk.h"

#include <stdio.h>
#include <stdlib.h>

#define PROCESS STR("order")
#define EXPECT(condition)                                                                                              \
    do {                                                                                                               \
        if (!(condition))                                                                                              \
            return FAIL(err, ALGAL_INTERNAL, "expected %s", #condition);                                               \
    } while (false)

typedef struct plan {
    const char *name;
    fault kind;
    enum : uint8_t { POWER_STAYS, POWER_DROPS_ALL, POWER_DROPS_SOME, POWER_FAILS_LATER } power;
    bool disk_lies;
} plan;

static const plan plans[] = {
    {"death", FAULT_DEATH, POWER_STAYS, false},
    {"torn-write", FAULT_TORN_WRITE, POWER_STAYS, false},
    {"short-write", FAULT_SHORT_WRITE, POWER_STAYS, false},
    {"enospc", FAULT_ENOSPC, POWER_STAYS, false},
    {"eio", FAULT_EIO, POWER_STAYS, false},
    {"power-cut", FAULT_DEATH, POWER_DROPS_ALL, false},
    {"partial-power-cut", FAULT_DEATH, POWER_DROPS_SOME, false},
    {"death-then-power-cut", FAULT_DEATH, POWER_FAILS_LATER, false},
    {"lying-disk", FAULT_DEATH, POWER_DROPS_ALL, true},
};

/* What lies outside the store, and so outlasts any fault: the effects that happened, and what the client was told. */
typedef struct world {
    algal_arena *arena;
    const char *folder;
    const algal_manifest *manifest;
    algal_executor executors[2];
    algal_tool tools[4];
    algal_host host;
    mailbox_config inbox;
    mailbox_config outbox;
    unsigned drafts;
    unsigned charges;
    unsigned shipments;
    unsigned settlements;
} world;

static algal_status draft(algal_answer *out, void *count, const algal_request *, const algal_call *call, algal_error *)
{
    *(unsigned *)count += !disk_is_dead();
    out->output = JSON(call->arena, "two widgets");
    return ALGAL_OK;
}

static algal_status act(algal_answer *out, void *count, const algal_json *, const algal_call *, algal_error *)
{
    *(unsigned *)count += !disk_is_dead();
    out->output = json_empty_object();
    return ALGAL_OK;
}

static algal_tool write_tool(algal_str name, void *count)
{
    return (algal_tool){name, .signature = {.writes = true, .max_output_bytes = 16}, .call = act, .context = count};
}

static algal_status open_host(world *all, algal_error *err)
{
    all->executors[0] = (algal_executor){STR("model"), ALGAL_EFFECT_AGENT, .execute = draft, .context = &all->drafts};
    all->executors[1] = algal_executor_person();
    all->tools[0] = mailbox_send_tool();
    all->tools[1] = mailbox_receive_tool();
    all->tools[2] = write_tool(STR("charge.v1"), &all->charges);
    all->tools[3] = write_tool(STR("ship.v1"), &all->shipments);
    all->host = (algal_host){.executors = all->executors, .executor_count = 2, .tools = all->tools, .tool_count = 4};
    return algal_store_open_folder(&all->host.store, all->arena, all->folder, err);
}

/* A recovery must finish, or name the one write that it cannot know about. The client then goes and looks. */
static algal_status recover(world *all, process_state *state, algal_error *err)
{
    process_state after;
    algal_status status = process_recover(&after, all->arena, &all->host, PROCESS, nullptr, err);
    if (status != ALGAL_RECOVERY_BLOCKED)
        return status;
    process_step open;
    TRY(process_open_step(&open, all->arena, all->host.store, state, err));
    EXPECT(!open.repeatable && (str_is(open.path, "charge") || str_is(open.path, "ship")));
    bool happened = str_is(open.path, "charge") ? all->charges : all->shipments;
    all->settlements++;
    return process_settle(all->host.store, PROCESS, state->digest,
                          (process_settlement){happened ? SETTLE_DONE : SETTLE_NOT_DONE, json_empty_object()}, err);
}

/* Schedules and recovers until the process rests with `cell` in its receipt. */
static algal_status drive_to(world *all, const char *cell, algal_error *err)
{
    for (size_t round = 0; round < 8; round++) {
        process_state state;
        TRY(process_inspect(&state, all->arena, all->host.store, PROCESS, err));
        if (state.status == PROCESS_UNCERTAIN)
            TRY(recover(all, &state, err));
        else if (algal_json_get(state.receipt.cells, str_of(cell)))
            return ALGAL_OK;
        else
            TRY(process_schedule(&all->host, &(process_worker){}, err));
        if (disk_has_failed())
            break;
    }
    return FAIL(err, ALGAL_STUCK, "the process did not come to cell %s", cell);
}

static algal_status make_mailboxes(world *all, algal_error *err)
{
    TRY(mailbox_create(&all->inbox, all->arena, all->host.store, STR("inbox"), 0, 0, err));
    return mailbox_create(&all->outbox, all->arena, all->host.store, STR("outbox"), 0, 0, err);
}

static algal_status start_process(world *all, algal_error *err)
{
    const algal_json *handles =
        JSON_OBJECT(all->arena, MEMBER("inbox", all->inbox.receive), MEMBER("outbox", all->outbox.send));
    process_spec spec = {PROCESS, all->manifest, .args = JSON_OBJECT(all->arena, MEMBER("in", handles))};
    process_state state;
    TRY(process_find(&state, all->arena, all->host.store, PROCESS, err));
    if (!state.json)
        TRY(process_create(&state, all->arena, &all->host, &spec, err));
    return drive_to(all, "first", err);
}

/* The keys sort against the order of sending. */
static algal_status send_first(world *all, algal_error *err)
{
    algal_digest id;
    return mailbox_send(&id, all->host.store, all->inbox.send, JSON(all->arena, "one"), (algal_digest){{255}}, err);
}

static algal_status send_second(world *all, algal_error *err)
{
    algal_digest id;
    return mailbox_send(&id, all->host.store, all->inbox.send, JSON(all->arena, "two"), (algal_digest){{254}}, err);
}

static algal_status approve(world *all, algal_error *err)
{
    TRY(drive_to(all, "approve", err));
    return process_answer(all->host.store, PROCESS, STR("yes"), err);
}

static algal_status set_timer(world *all, algal_error *err)
{
    algal_digest id;
    host_event event = {STR("clock"), STR("noon"), all->inbox.send, JSON(all->arena, "three"), true, 1};
    return event_enqueue(&id, all->host.store, &event, err);
}

static algal_status finish(world *all, algal_error *err)
{
    return drive_to(all, "tell", err);
}

static algal_status collect(world *all, algal_error *err)
{
    mailbox_message message;
    TRY(mailbox_receive(&message, all->arena, all->host.store, all->outbox.receive, &(algal_digest){}, err));
    EXPECT(json_is_str(message.value, STR("one")));
    return ALGAL_OK;
}

static algal_status (*const steps[])(world *, algal_error *) = {
    make_mailboxes, start_process, send_first, send_second, approve, set_timer, finish, collect,
};

static algal_status check_history(process_report *out, world *all, algal_error *err)
{
    EXPECT(all->charges <= 1 && all->shipments <= 1);
    TRY(process_peek(&out->head, all->arena, all->host.store, PROCESS, err));
    return out->head.json ? process_verify(out, all->arena, &all->host, PROCESS, err) : ALGAL_OK;
}

static const algal_json *received(const process_state *state, const char *cell)
{
    return JSON_GET(JSON_GET(algal_json_get(state->receipt.cells, str_of(cell)), "outputs"), "message");
}

static algal_status check_ending(world *all, algal_error *err)
{
    /* The client may have seen a head that its writer died before syncing. A power cut then costs a recovery. */
    TRY(finish(all, err));
    process_report report;
    size_t left[2];
    const algal_json *slot;
    TRY(check_history(&report, all, err));
    TRY(mailbox_count(&left[0], all->host.store, STR("inbox"), err));
    TRY(mailbox_count(&left[1], all->host.store, STR("outbox"), err));
    TRY(store_get_slot(&slot, all->arena, all->host.store, STR("last"), err));
    EXPECT(report.head.status == PROCESS_COMPLETE);
    EXPECT(all->charges == 1 && all->shipments == 1);
    EXPECT(all->drafts <= 3);
    EXPECT(json_is_str(received(&report.head, "first"), STR("one")));
    EXPECT(json_is_str(received(&report.head, "second"), STR("two")));
    EXPECT(json_is_str(JSON_GET(received(&report.head, "timer"), "payload"), STR("three")));
    EXPECT(left[0] == 0 && left[1] == 0);
    EXPECT(json_is_str(slot, STR("two widgets")));
    return ALGAL_OK;
}

static algal_status restart(world *all, const plan *chosen, size_t at, unsigned faults, algal_error *err)
{
    bool is_later = chosen->power == POWER_FAILS_LATER;
    disk_revive();
    if (chosen->power != POWER_STAYS && !(is_later && faults == 1))
        disk_cut_power(chosen->power == POWER_DROPS_ALL || (is_later && at % 2) ? 0 : at + 1);
    process_report report;
    TRY(open_host(all, err));
    TRY(check_history(&report, all, err));
    if (is_later && faults == 1)
        disk_arm(FAULT_DEATH, at * 7 % 40);
    return ALGAL_OK;
}

/* Gives how many faults happened, which is none once `at` is past the last call. */
static algal_status try_fault(unsigned *out, world *all, const plan *chosen, size_t at, algal_error *err)
{
    TRY(open_host(all, err));
    disk_arm(chosen->kind, at);
    for (size_t step = 0; step < COUNT_OF(steps);) {
        algal_status status = steps[step](all, err);
        if (!disk_has_failed())
            TRY_AT(status, err, "step %zu", step);
        step += status == ALGAL_OK && !disk_is_dead();
        if (disk_has_failed())
            TRY(restart(all, chosen, at, ++*out, err));
    }
    disk_revive();
    if (chosen->power != POWER_STAYS)
        disk_cut_power(0);
    TRY(open_host(all, err));
    return check_ending(all, err);
}

/* The plain build tries every call. A sanitized one is ten times slower and looks for other faults, so it samples. */
#ifdef __SANITIZE_ADDRESS__
constexpr size_t STRIDE = 5;
#else
constexpr size_t STRIDE = 1;
#endif

static algal_status follow(const plan *chosen, const char *root, algal_error *err)
{
    static const char text[] = {
#embed "tests/faults/order.algal.json"
    };
    SCOPED_ARENA(arena);
    const algal_manifest *manifest;
    TRY(manifest_parse_text(&manifest, &arena, (algal_str){text, sizeof text}, err));
    unsigned settlements = 0;
    for (size_t at = 0;; at += STRIDE) {
        SCOPED_ARENA(attempt);
        world all = {&attempt, str_format(&attempt, "%s/store", root).ptr, .manifest = manifest};
        unsigned faults = 0;
        disk_mount(root, chosen->disk_lies);
        TRY_AT(try_fault(&faults, &all, chosen, at, err), err, "%s at call %zu", chosen->name, at);
        settlements += all.settlements;
        if (!faults) {
            printf("{\"faults\":%zu,\"settlements\":%u}\n", at, settlements);
            return ALGAL_OK;
        }
    }
}

int main(int argc, char **argv)
{
    SCOPED_ARENA(arena);
    SCOPED_ERROR(err);
    algal_error_set(&err, ALGAL_PARSE_FAILED, "usage: faults PLAN FOLDER");
    for (size_t i = 0; argc == 3 && i < COUNT_OF(plans); i++)
        if (strcmp(plans[i].name, argv[1]) == 0 && follow(&plans[i], argv[2], &err) == ALGAL_OK)
            return EXIT_SUCCESS;
    fprintf(stderr, "%.*s\n", STR_ARG(algal_error_describe(&arena, &err)));
    return EXIT_FAILURE;
}
