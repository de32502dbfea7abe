/* A real SIGKILL inside a tool, after a message has been sent: a read is issued again, and a write never is. */
#include "cli/workbench/proof.h"
#include "kernel/os/durable.h"
#include "kernel/os/system.h"

#include <signal.h>

constexpr int64_t PATIENCE_MS = 10'000;

static const char manifest_text[] = {
#embed "cli/workbench/crash.algal.json"
};

#define PROCESS(...) WORDS("process", __VA_ARGS__, "--dir", "store", "--tools", "tools.json")

typedef struct crash {
    const prover *prover;
    algal_arena *arena;
    const char *folder;
    algal_str token;
    algal_store *store;
} crash;

/* The step notes that it ran. The first time, it then raises the barrier and waits to be killed. */
static const algal_json *tools_file(const crash *self, bool writes)
{
    algal_arena *arena = self->arena;
    const algal_json *signature = JSON_OBJECT(
        arena, MEMBER("inputs", JSON_OBJECT(arena, MEMBER("after", "text"))), MEMBER("outputs", json_empty_object()),
        MEMBER("effect", writes ? "write" : "read"), MEMBER("cost", 1U), MEMBER("maxOutputBytes", 64U));
    algal_str exec = str_format(
        arena, "cmd:cat >/dev/null; printf x >>calls; [ -e barrier ] || { printf %s >barrier; sleep 25; }; echo {}",
        self->token.ptr);
    return JSON_OBJECT(
        arena, MEMBER("demo.step.v1", JSON_OBJECT(arena, MEMBER("signature", signature), MEMBER("exec", exec))));
}

static algal_status prepare(crash *self, bool writes, algal_error *err)
{
    algal_arena *arena = self->arena;
    algal_host host;
    mailbox_config sent;
    TRY(workbench_host(&host, arena, self->folder, err));
    self->store = host.store;
    TRY(mailbox_create(&sent, arena, self->store, STR("sent"), 0, 0, err));
    TRY(durable_replace(path_join(arena, self->folder, "crash.algal.json"),
                        (algal_str){manifest_text, sizeof manifest_text}, err));
    TRY(workbench_save(self->folder, "tools.json", tools_file(self, writes), err));
    TRY(workbench_save(self->folder, "args.json",
                       JSON_OBJECT(arena, MEMBER("in", JSON_OBJECT(arena, MEMBER("mailbox", sent.send),
                                                                   MEMBER("message", "before the kill")))),
                       err));
    const algal_json *created;
    return prover_run(&created, self->prover, self->folder,
                      PROCESS("create", "crash", "crash.algal.json", "--args", "args.json"), 0, err);
}

/* Empty while the step has not written it. */
static algal_str step_file(const crash *self, const char *name)
{
    SCOPED_ERROR(missing);
    algal_str text;
    return file_read(&text, self->arena, path_join(self->arena, self->folder, name), 1024, &missing) == ALGAL_OK
               ? text
               : STR("");
}

static bool entry_is(const algal_json *journal, size_t index, algal_str state)
{
    return json_is_str(JSON_GET(JSON_GET(json_item(JSON_GET(journal, "effects"), index), "record"), "state"), state);
}

/* Gives the journal as it was at the kill. */
static algal_status tick_and_kill(const algal_json **out, const crash *self, algal_error *err)
{
    SCOPED_ARENA(owned);
    child_command command = prover_command(self->prover, self->folder, PROCESS("tick", "crash"));
    child *ticking;
    TRY(child_start(&ticking, &owned, &command, err));
    int64_t deadline = os_deadline_in(PATIENCE_MS);
    while (!str_equal(step_file(self, "barrier"), self->token))
        EXPECT(!child_wait(nullptr, ticking, os_deadline_in(5), nullptr) && os_monotonic_ms() < deadline,
               "the step to begin", err);

    TRY(process_journal(out, self->arena, self->store, STR("crash"), err));
    EXPECT(entry_is(*out, 0, STR("completed")) && entry_is(*out, 1, STR("started")),
           "one finished and one open entry in the journal", err);
    child_exit exit;
    EXPECT(kill(ticking->pid, SIGKILL) == 0 && child_wait(&exit, ticking, os_deadline_in(PATIENCE_MS), nullptr) &&
               exit.signal == SIGKILL,
           "its own child to die of SIGKILL", err);
    return ALGAL_OK;
}

algal_status prove_crash(const algal_json **out, const prover *self, bool in_write, algal_error *err)
{
    algal_arena *arena = self->arena;
    crash scene = {self, arena, path_join(arena, self->root, in_write ? "write-crash" : "read-crash"),
                   .token = os_random_hex(arena, 16)};
    const algal_json *before;
    process_state killed;
    TRY(prepare(&scene, in_write, err));
    TRY(tick_and_kill(&before, &scene, err));
    TRY(process_inspect(&killed, arena, scene.store, STR("crash"), err));
    EXPECT(killed.status == PROCESS_UNCERTAIN, "the killed process to be uncertain", err);

    const algal_json *recovery;
    const algal_json *scheduled;
    const algal_json *verification;
    const char *intent = digest_str(arena, killed.digest).ptr;
    TRY(prover_run(&recovery, self, scene.folder, PROCESS("recover", "crash", "--expected-intent", intent),
                   in_write ? 2 : 0, err));
    TRY(prover_run(&scheduled, self, scene.folder, PROCESS("schedule"), 0, err));
    TRY(prover_run(&verification, self, scene.folder, PROCESS("verify", "crash"), 0, err));

    process_state head;
    const algal_json *after;
    size_t sends;
    size_t calls = step_file(&scene, "calls").len;
    const algal_json *refusal = JSON_GET(recovery, "error");
    TRY(process_inspect(&head, arena, scene.store, STR("crash"), err));
    TRY(process_journal(&after, arena, scene.store, STR("crash"), err));
    TRY(mailbox_count(&sends, scene.store, STR("sent"), err));
    EXPECT(sends == 1, "the finished send not to be repeated", err);
    EXPECT(json_count(JSON_GET(scheduled, "processes")) == 0, "a scheduling pass to leave the process alone", err);
    if (in_write) {
        EXPECT(json_is_str(JSON_GET(refusal, "code"), STR("RECOVERY_BLOCKED")) && calls == 1,
               "the unknown write not to be repeated", err);
        EXPECT(digest_equal(head.digest, killed.digest) && algal_json_equal(before, after),
               "the head and the journal to stay as they were", err);
    } else {
        EXPECT(head.status == PROCESS_COMPLETE && calls == 2, "the read to be issued again and the process to complete",
               err);
    }

    *out = JSON_OBJECT(arena, MEMBER("contract", "algal.demo-crash-report.v1"), MEMBER("fixture", true),
                       MEMBER("mode", in_write ? "write" : "read"), MEMBER("killedIntent", killed.digest),
                       MEMBER("status", process_status_name(head.status)),
                       MEMBER("recovery", refusal ? "blocked" : "completed"),
                       MEMBER("refusal", refusal ? refusal : JSON_NULL),
                       MEMBER("counters", JSON_OBJECT(arena, MEMBER("prefixPublications", sends),
                                                      MEMBER("pendingWritePublications", in_write ? calls : 0),
                                                      MEMBER("scheduledTicks", JSON_GET(scheduled, "ticks")))),
                       MEMBER("journalBefore", before), MEMBER("journalAfter", after),
                       MEMBER("verification", verification), MEMBER("ownedChildKilledAndJoined", true));
    return ALGAL_OK;
}
