#include "repair/shepherd/results.h"

#include "kernel/base/table.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct workflow_run {
    check_result own;
    algal_str workflow; /* a key for the workflow */
    algal_str series;   /* and for its runs on one event, of which each replaces the last */
    algal_str started_at;
    uint64_t attempt;
    bool has_jobs;
    bool explained; /* one of its jobs says why it has not passed */
} workflow_run;

typedef struct job {
    check_result result;
    workflow_run *run; /* nullptr when it belongs to none */
    algal_str key;
    bool on_merge;
} job;

typedef struct sifting {
    algal_arena *arena;
    LIST(workflow_run) runs;
    LIST(job) jobs;
    table run_of_suite;
    table newest_run;  /* by series */
    table newest_job;  /* by key */
    table uncancelled; /* by workflow and name, whatever the event */
    table on_merge;    /* by reporter and name */
} sifting;

const char *standing_name(standing value)
{
    static const char *const names[] = {"failed",  "unapproved", "attention", "cancelled",
                                        "waiting", "pending",    "passed"};
    return names[value];
}

static uint64_t number_at(const algal_json *fact, const char *key)
{
    uint64_t number;
    return json_to_count(&number, algal_json_get(fact, str_of(key))) ? number : 0;
}

/* GitHub adds values without notice. An unknown status has not finished, and an unknown conclusion has not passed. */
static standing standing_of(const algal_json *fact)
{
    static const struct {
        const char *word;
        standing standing;
    } words[] = {
        {"success", STANDING_PASSED},
        {"neutral", STANDING_PASSED},
        {"skipped", STANDING_PASSED},
        {"failure", STANDING_FAILED},
        {"error", STANDING_FAILED},
        {"timed_out", STANDING_FAILED},
        {"cancelled", STANDING_CANCELLED},
        {"startup_failure", STANDING_FAILED},
        {"stale", STANDING_CANCELLED},
        {"waiting", STANDING_HELD},
        {"action_required", STANDING_ATTENTION},
    };
    algal_str status = json_str(JSON_GET(fact, "status"));
    bool has_ended = str_is(status, "completed");
    algal_str word = has_ended ? json_str(JSON_GET(fact, "conclusion")) : status;
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (str_is(word, words[i].word))
            return words[i].standing;
    return has_ended ? STANDING_ATTENTION : STANDING_RUNNING;
}

static check_result result_of(const algal_json *fact, algal_str kind)
{
    algal_str name = json_str(JSON_GET(fact, "name"));
    return (check_result){.fact = fact,
                          .kind = kind,
                          .name = name.len ? name : STR("(unnamed)"),
                          .id = number_at(fact, "id"),
                          .app_id = number_at(fact, "appId"),
                          .standing = standing_of(fact)};
}

static bool is_unfinished(const check_result *result)
{
    return result->standing == STANDING_RUNNING || result->standing == STANDING_HELD;
}

/* A result can stand in for a cancelled one only if its work was done. */
static bool was_tried(const check_result *result)
{
    return result->standing != STANDING_CANCELLED && !json_is_str(JSON_GET(result->fact, "conclusion"), STR("skipped"));
}

/* A re-run keeps its id and gets a new start. */
static bool run_is_newer(const workflow_run *a, const workflow_run *b)
{
    int order = str_compare(a->started_at, b->started_at);
    return order ? order > 0 : a->own.id > b->own.id;
}

static algal_str suite_key(algal_arena *arena, const algal_json *fact)
{
    return str_format(arena, "suite %" PRIu64, number_at(fact, "suiteId"));
}

static void read_runs(sifting *all, const algal_json *facts)
{
    EACH_ITEM (fact, facts) {
        workflow_run run = {.own = result_of(*fact, STR("workflow")),
                            .workflow = str_format(all->arena, "workflow %" PRIu64, number_at(*fact, "workflowId")),
                            .started_at = json_str(JSON_GET(*fact, "startedAt")),
                            .attempt = number_at(*fact, "attempt")};
        run.series = STR_JOIN(all->arena, run.workflow, STR(" "), json_str(JSON_GET(*fact, "event")));
        PUSH(all->arena, &all->runs, run);
    }
    EACH (run, all->runs) {
        void **newest = table_slot(&all->newest_run, all->arena, run->series);
        if (!*newest || run_is_newer(run, *newest))
            *newest = run;
        if (JSON_GET(run->own.fact, "suiteId"))
            table_put(&all->run_of_suite, all->arena, suite_key(all->arena, run->own.fact), run);
    }
}

static algal_str reporter_of(algal_arena *arena, const check_result *result)
{
    return str_format(arena, "%.*s %" PRIu64, STR_ARG(result->kind), result->app_id);
}

/* Jobs replace each other within a series. Other Apps and statuses have only their names to go by. */
static algal_str family_of(const sifting *all, const job *entry)
{
    const check_result *result = &entry->result;
    if (entry->run)
        return entry->run->series;
    if (all->runs.count && json_is_str(JSON_GET(result->fact, "app"), STR("github-actions")))
        return suite_key(all->arena, result->fact);
    return reporter_of(all->arena, result);
}

static bool job_is_newer(const job *a, const job *b)
{
    if (a->on_merge != b->on_merge)
        return a->on_merge;
    return a->run != b->run && a->run && b->run ? run_is_newer(a->run, b->run) : a->result.id > b->result.id;
}

static algal_str twin_key(const sifting *all, const job *entry)
{
    return STR_JOIN(all->arena, entry->run->workflow, STR("\n"), entry->result.name);
}

static algal_str merge_key(const sifting *all, const job *entry)
{
    return STR_JOIN(all->arena, reporter_of(all->arena, &entry->result), STR("\n"), entry->result.name);
}

static void read_jobs(sifting *all, const algal_json *facts)
{
    EACH_ITEM (fact, facts) {
        job entry = {.result = result_of(*fact, json_str(JSON_GET(*fact, "kind"))),
                     .run = table_get(&all->run_of_suite, suite_key(all->arena, *fact)),
                     .on_merge = JSON_GET(*fact, "onMerge") != nullptr};
        entry.key = STR_JOIN(all->arena, family_of(all, &entry), STR("\n"), entry.result.name);
        PUSH(all->arena, &all->jobs, entry);
    }
    EACH (entry, all->jobs) {
        void **newest = table_slot(&all->newest_job, all->arena, entry->key);
        if (!*newest || job_is_newer(entry, *newest))
            *newest = entry;
        if (entry->on_merge)
            table_put(&all->on_merge, all->arena, merge_key(all, entry), entry);
        if (!entry->run)
            continue;
        entry->result.workflow = entry->run->own.name;
        entry->run->has_jobs = true;
    }
    EACH (entry, all->jobs)
        if (entry->run && was_tried(&entry->result) && table_get(&all->newest_job, entry->key) == entry)
            table_put(&all->uncancelled, all->arena, twin_key(all, entry), entry);
}

/* Whether a run that has not ended is going to say more of a job that did not pass. */
static bool awaits_replacement(const sifting *all, const job *entry)
{
    const workflow_run *newest = table_get(&all->newest_run, entry->run->series);
    if (!is_unfinished(&newest->own))
        return false;
    algal_str ended_at = json_str(JSON_GET(entry->result.fact, "completedAt"));
    bool of_this_attempt =
        newest->attempt < 2 || (newest->started_at.len && str_compare(ended_at, newest->started_at) > 0);
    return newest != entry->run || !of_this_attempt;
}

static bool yields_to_merge(const sifting *all, const job *entry)
{
    return !entry->on_merge && table_get(&all->on_merge, merge_key(all, entry));
}

/* Two jobs of a workflow may share a name. Until their run is run again, neither is a newer result of the other. */
static bool has_newer_result(const sifting *all, const job *entry)
{
    const job *newest = table_get(&all->newest_job, entry->key);
    return newest != entry && !(entry->run && entry->run == newest->run && entry->run->attempt == 1);
}

static bool job_is_superseded(const sifting *all, const job *entry)
{
    if (has_newer_result(all, entry) || yields_to_merge(all, entry))
        return true;
    if (!entry->run || entry->result.standing == STANDING_PASSED || is_unfinished(&entry->result))
        return false;
    /* A concurrency group cancels a run for a later one, which may be of another event. */
    if (entry->result.standing == STANDING_CANCELLED &&
        (table_get(&all->newest_run, entry->run->series) != entry->run ||
         table_get(&all->uncancelled, twin_key(all, entry))))
        return true;
    return awaits_replacement(all, entry);
}

static bool has_uncancelled_twin(const sifting *all, const workflow_run *run)
{
    EACH (other, all->runs)
        if (str_equal(other->workflow, run->workflow) && was_tried(&other->own) && run_is_newer(other, run))
            return true;
    return false;
}

/* A run is listed for what its jobs do not show: that more are to come, or that none could start. */
static bool run_counts(const sifting *all, workflow_run *run)
{
    if (is_unfinished(&run->own))
        return true;
    if (run->own.standing == STANDING_PASSED || run->explained || table_get(&all->newest_run, run->series) != run)
        return false;
    if (run->own.standing == STANDING_ATTENTION && !run->has_jobs &&
        json_is_str(JSON_GET(run->own.fact, "conclusion"), STR("action_required")))
        run->own.standing = STANDING_UNAPPROVED;
    return run->own.standing != STANDING_CANCELLED || !has_uncancelled_twin(all, run);
}

static int by_standing(const void *left, const void *right)
{
    const check_result *a = left;
    const check_result *b = right;
    if (a->standing != b->standing)
        return a->standing < b->standing ? -1 : 1;
    int order = str_compare(a->name, b->name);
    order = order ? order : str_compare(a->kind, b->kind);
    return order ? order : (a->id > b->id) - (a->id < b->id);
}

check_results results_of(algal_arena *arena, const algal_json *evidence)
{
    SCOPED_ARENA(scratch);
    sifting all = {.arena = &scratch};
    check_results results = {};
    read_runs(&all, JSON_GET(evidence, "runs"));
    read_jobs(&all, JSON_GET(evidence, "checks"));
    EACH (entry, all.jobs) {
        bool counts = !job_is_superseded(&all, entry);
        if (counts)
            PUSH(arena, &results.counted, entry->result);
        if (entry->result.standing == STANDING_PASSED)
            continue;
        results.some_superseded |= !counts;
        /* A run's failure must not vanish along with a job that is left out. */
        if (entry->run)
            entry->run->explained |=
                counts || entry->run->own.standing != STANDING_FAILED || yields_to_merge(&all, entry);
    }
    EACH (run, all.runs)
        if (run_counts(&all, run))
            PUSH(arena, &results.counted, run->own);
    if (results.counted.count)
        qsort(results.counted.items, results.counted.count, sizeof(check_result), by_standing);
    EACH (result, results.counted)
        results.tally[result->standing]++;
    return results;
}
