/* `demo prove`: approval, denial and evidence that outlives its store. The kills are in crash.c. */
#include "cli/workbench/proof.h"

#include "kernel/os/file.h"
#include "kernel/os/system.h"

#include <stdio.h>

child_command prover_command(const prover *self, const char *folder, const char *const *words)
{
    LIST(const char *) argv = {};
    PUSH(self->arena, &argv, self->program);
    do
        PUSH(self->arena, &argv, *words);
    while (*words++);
    const char **env = NEW_ARRAY(self->arena, const char *, 2);
    env[0] = str_format(self->arena, "ALGAL_HOME=%s/no-home", self->root).ptr;
    return (child_command){.argv = argv.items, .cwd = folder, .env = env};
}

algal_status prover_run(const algal_json **out, const prover *self, const char *folder, const char *const *words,
                        int status, algal_error *err)
{
    child_command command = prover_command(self, folder, words);
    child_options options = {.timeout_ms = 60'000, .out.head = JSON_MAX_BYTES, .err.head = 65'536};
    child_result result;
    TRY(child_run(&result, self->arena, &command, &options, err));
    if (result.ending != CHILD_EXITED || result.exit.code != status)
        return FAIL(err, ALGAL_VERIFY_FAILED, "`algal %s %s` %s: %.*s", words[0], words[1],
                    child_exit_describe(self->arena, result.exit),
                    STR_ARG(str_trim(child_output_text(self->arena, result.err))));
    return algal_json_parse(out, self->arena, status == 2 ? result.err.head : result.out.head, err);
}

static const algal_json *head_of(const algal_json *report)
{
    return JSON_GET(JSON_GET(report, "verification"), "digest");
}

/* Starts a review, decides it twice over, and gives its last report. */
static algal_status prove_decision(const algal_json **out, const prover *self, const char *folder, bool approve,
                                   algal_error *err)
{
    const algal_json *waiting;
    TRY(prover_run(&waiting, self, self->root, WORDS("demo", "start", folder), 0, err));
    EXPECT(json_is_str(JSON_GET(waiting, "status"), STR("waiting")), "a new review to wait", err);

    const char *proposal = str_cstr(self->arena, json_str(JSON_GET(JSON_GET(waiting, "proposal"), "digest")));
    const char *const *decide =
        WORDS("demo", approve ? "approve" : "deny", folder, "--proposal", proposal, "--action", REVIEW_ACTION);
    const algal_json *decided;
    TRY(prover_run(&decided, self, self->root, decide, 0, err));
    TRY(prover_run(out, self, self->root, decide, 0, err));
    EXPECT(json_is_str(JSON_GET(*out, "status"), approve ? STR("approved") : STR("denied")), "the decision to hold",
           err);
    EXPECT(algal_json_equal(head_of(decided), head_of(*out)), "a repeated decision to change nothing", err);
    EXPECT(algal_json_equal(JSON_GET(JSON_GET(*out, "counters"), "publications"), JSON(self->arena, approve ? 1U : 0U)),
           "one publication after an approval, and none after a denial", err);
    return ALGAL_OK;
}

static algal_status prove_portable(const algal_json **out, const prover *self, const algal_json *approved,
                                   algal_error *err)
{
    const algal_json *evidence;
    TRY(prover_run(&evidence, self, self->root, WORDS("demo", "export", "approved"), 0, err));
    TRY(workbench_save(self->root, "portable.algal.json", evidence, err));
    if (rename(path_join(self->arena, self->root, "approved"),
               path_join(self->arena, self->root, "approved-source-away")) != 0)
        return FAIL_ERRNO(err, "cannot move the approved review");
    TRY(prover_run(out, self, self->root, WORDS("demo", "verify", "portable.algal.json"), 0, err));
    EXPECT(algal_json_equal(JSON_GET(*out, "digest"), head_of(approved)), "the evidence to verify to the same head",
           err);
    return ALGAL_OK;
}

algal_status workbench_prove(const algal_json **out, algal_arena *arena, const char *root, algal_error *err)
{
    prover self = {.arena = arena};
    TRY(os_own_program(&self.program, arena, err));
    TRY(workbench_make_root(&self.root, arena, root, err));
    const algal_json *approval;
    const algal_json *denial;
    const algal_json *portable;
    const algal_json *read_crash;
    const algal_json *write_crash;
    TRY_AT(prove_decision(&approval, &self, "approved", true, err), err, "approval");
    TRY_AT(prove_decision(&denial, &self, "denied", false, err), err, "denial");
    TRY_AT(prove_portable(&portable, &self, approval, err), err, "portable");
    TRY_AT(prove_crash(&read_crash, &self, false, err), err, "readCrash");
    TRY_AT(prove_crash(&write_crash, &self, true, err), err, "writeCrash");
    *out =
        JSON_OBJECT(arena, MEMBER("contract", "algal.demo-proof.v1"), MEMBER("ok", true), MEMBER("fixture", true),
                    MEMBER("root", self.root), MEMBER("approval", approval), MEMBER("denial", denial),
                    MEMBER("portable", portable), MEMBER("readCrash", read_crash), MEMBER("writeCrash", write_crash));
    return workbench_save(self.root, "proof.json", *out, err);
}
