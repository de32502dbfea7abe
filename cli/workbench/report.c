/* What a review has come to, as `algal.demo-report.v1` and as a page. */
#include "cli/output.h"
#include "cli/report/run_page.h"
#include "cli/workbench/review.h"
#include "kernel/manifest/program.h"
#include "kernel/os/durable.h"

static const char *status_of(const process_state *head)
{
    if (head->status == PROCESS_COMPLETE)
        return review_has_published(head) ? "approved" : "denied";
    if (head->status == PROCESS_SUSPENDED)
        return "waiting";
    return process_status_name(head->status == PROCESS_STUCK ? PROCESS_FAILED : head->status);
}

static const algal_json *or_null(const algal_json *value)
{
    return value ? value : JSON_NULL;
}

static const algal_json *with_digest(algal_arena *arena, const algal_json *value)
{
    return value ? JSON_OBJECT(arena, MEMBER("digest", algal_json_digest(value)), MEMBER("value", value)) : JSON_NULL;
}

static const algal_json *history_of(algal_arena *arena, process_chain chain)
{
    json_items rows = {};
    EACH (state, chain)
        PUSH(arena, &rows,
             JSON_OBJECT(arena, MEMBER("digest", state->digest), MEMBER("generation", state->generation),
                         MEMBER("status", process_status_name(state->status)),
                         MEMBER("receipt", state->has_receipt ? JSON(arena, state->receipt_ref) : JSON_NULL)));
    return json_array_of(arena, rows);
}

static const algal_json *artifact(const review *self, const char *name)
{
    const char *path = path_join(self->arena, self->root, name);
    return file_exists(path) ? JSON(self->arena, path) : JSON_NULL;
}

/* With a proposal, it is a command that decides on it. */
static const algal_json *command(algal_arena *arena, const char *verb, const char *operand, const algal_json *proposal)
{
    algal_str words[] = {STR("algal"),      STR("demo"),
                         str_of(verb),      str_of(operand),
                         STR("--proposal"), proposal ? digest_str(arena, algal_json_digest(proposal)) : STR(""),
                         STR("--action"),   STR(REVIEW_ACTION)};
    return json_array_of_strings(arena, words, proposal ? COUNT_OF(words) : 4);
}

static const algal_json *commands_of(const review *self, const algal_json *proposal)
{
    algal_arena *arena = self->arena;
    return JSON_OBJECT(
        arena, MEMBER("inspect", command(arena, "inspect", self->root, nullptr)),
        MEMBER("approve", command(arena, "approve", self->root, proposal)),
        MEMBER("deny", command(arena, "deny", self->root, proposal)),
        MEMBER("export", command(arena, "export", self->root, nullptr)),
        MEMBER("verify", command(arena, "verify", path_join(arena, self->root, "evidence.algal.json"), nullptr)));
}

algal_str review_command_line(algal_arena *arena, const algal_json *report, algal_str name)
{
    str_list words = {};
    EACH_ITEM (word, algal_json_get(JSON_GET(report, "commands"), name))
        PUSH(arena, &words, str_shell_word(arena, json_str(*word)));
    return str_join(arena, words.items, words.count, STR(" "));
}

static void add_command(buffer *page, const algal_json *report, algal_str name)
{
    HTML(page, "<pre class=\"command\">{}</pre>\n", review_command_line(page->arena, report, name));
}

static algal_status write_page(const review *self, const algal_json *report, process_chain chain, algal_error *err)
{
    const process_state *head = &chain.items[chain.count - 1];
    const algal_manifest *manifest;
    TRY(host_find_manifest(&manifest, self->arena, &self->host, head->manifest_digest, err));
    buffer page = {.arena = self->arena};
    html_begin(&page, STR("Review"), json_str(JSON_GET(report, "scenario")), json_str(JSON_GET(report, "status")));
    page_notice(&page, STR("ok"), STR("Verified."),
                STR("Every receipt of this review was replayed offline and came out the same."));
    html_heading(&page, "The proposal");
    html_members(&page, review_proposal(head));

    html_heading(&page, head->status == PROCESS_SUSPENDED ? "Decide" : "Check it elsewhere");
    add_command(&page, report, head->status == PROCESS_SUSPENDED ? STR("approve") : STR("export"));
    add_command(&page, report, head->status == PROCESS_SUSPENDED ? STR("deny") : STR("verify"));
    page_history(&page, chain);
    if (head->has_receipt) {
        html_heading(&page, "The latest run");
        page_run(&page, manifest, &head->receipt);
    }
    return durable_replace(path_join(self->arena, self->root, "report.html"), html_end(&page), err);
}

algal_status review_report(const algal_json **out, const review *self, algal_error *err)
{
    algal_arena *arena = self->arena;
    process_report verified;
    process_chain chain;
    const algal_json *decision;
    size_t proposals;
    size_t publications;
    TRY(process_verify(&verified, arena, &self->host, REVIEW_PROCESS, err));
    TRY(process_history(&chain, arena, self->host.store, REVIEW_PROCESS, err));
    TRY(review_decision(&decision, self, err));
    TRY(mailbox_count(&proposals, self->host.store, STR("proposals"), err));
    TRY(mailbox_count(&publications, self->host.store, STR("publications"), err));

    const process_state *head = &verified.head;
    *out = JSON_OBJECT(
        arena, MEMBER("contract", "algal.demo-report.v1"), MEMBER("name", REVIEW_PROCESS), MEMBER("root", self->root),
        MEMBER("status", status_of(head)), MEMBER("stage", process_status_name(head->status)), MEMBER("fixture", true),
        MEMBER("scenario", self->is_sample ? "A scripted agent proposes to publish a sample change report."
                                           : "A scripted agent proposes to publish your evidence as a local report."),
        MEMBER("proposal", with_digest(arena, review_proposal(head))),
        MEMBER("evidence", with_digest(arena, self->evidence)), MEMBER("approval", or_null(decision)),
        MEMBER("counters", JSON_OBJECT(arena, MEMBER("decisions", decision ? 1U : 0U), MEMBER("proposals", proposals),
                                       MEMBER("publications", publications))),
        MEMBER("history", history_of(arena, chain)), MEMBER("verification", process_report_json(arena, &verified)),
        MEMBER("artifacts", JSON_OBJECT(arena, MEMBER("publication", artifact(self, "publication.json")),
                                        MEMBER("evidence", artifact(self, "evidence.algal.json")),
                                        MEMBER("report", path_join(arena, self->root, "report.html")))),
        MEMBER("commands", commands_of(self, review_proposal(head))));
    TRY(workbench_save(self->root, "report.json", *out, err));
    return write_page(self, *out, chain, err);
}
