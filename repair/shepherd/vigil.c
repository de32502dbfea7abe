/* Waiting between polls, for one shepherd or for all. Both sleep on the schedule, so a wake is felt at once. */
#include "repair/shepherd/internal.h"

#include "kernel/base/table.h"
#include "kernel/os/system.h"

/* The wall clock can jump, and nothing announces a record's removal. */
constexpr int64_t LONGEST_SLEEP_MS = 30'000;
constexpr int64_t SETBACK_MS = 60'000;

static algal_status watch_schedule(store_watch **out, algal_arena *arena, const shepherd_site *site, algal_error *err)
{
    return store_watch_open(out, arena, site->store, &STR(SCHEDULE_SHELF), 1, err);
}

static algal_status sleep_until(int64_t due_ms, int64_t deadline, store_watch *schedule, const shepherd_site *site,
                                algal_error *err)
{
    unsigned changed;
    int64_t left_ms = due_ms - os_wall_ms();
    int64_t wake = os_monotonic_ms() + (left_ms < LONGEST_SLEEP_MS ? left_ms : LONGEST_SLEEP_MS);
    return store_wait(&changed, schedule, wake < deadline ? wake : deadline, site->cancel, err);
}

static const char *ending_of(const shepherd_report *report, const shepherd_site *site, const shepherd_vigil *vigil)
{
    if (algal_cancel_requested(site->cancel))
        return "cancelled";
    if (!report->active)
        return shepherd_has_verdict(report) ? "verdict" : "stopped";
    bool has_looked = vigil->passes || report->due_ms > os_wall_ms();
    if (has_looked && os_monotonic_ms() >= vigil->deadline)
        return "deadline";
    return vigil->max_passes && vigil->passes >= vigil->max_passes ? "passes" : nullptr;
}

/* Another process may poll the same shepherd, so each turn starts from what the store says. */
static algal_status keep_watch(shepherd_site *site, algal_str name, store_watch *schedule, shepherd_vigil *vigil,
                               algal_error *err)
{
    SCOPED_ARENA(scratch);
    shepherd_report report;
    TRY(shepherd_inspect(&report, &scratch, site->store, name, err));
    vigil->ending = ending_of(&report, site, vigil);
    if (vigil->ending)
        return ALGAL_OK;
    if (report.due_ms <= os_wall_ms()) {
        vigil->passes++;
        return shepherd_poll(site, name, os_wall_ms(), err);
    }
    if (vigil->polled)
        vigil->polled(vigil->context, &report);
    return sleep_until(report.due_ms, vigil->deadline, schedule, site, err);
}

algal_status shepherd_watch(shepherd_report *out, algal_arena *arena, shepherd_site *site, algal_str name,
                            shepherd_vigil *vigil, algal_error *err)
{
    SCOPED_ARENA(scratch);
    store_watch *schedule;
    TRY(shepherd_wake(site->store, name, (algal_str){}, err));
    TRY(watch_schedule(&schedule, &scratch, site, err));
    for (vigil->ending = nullptr; !vigil->ending;) {
        SCOPED_ERROR(failure);
        algal_status status = keep_watch(site, name, schedule, vigil, &failure);
        if (status != ALGAL_OK && status != ALGAL_CANCELLED)
            return error_move(err, &failure);
    }
    return shepherd_inspect(out, arena, site->store, name, err);
}

/* Polls the shepherd if it is due, and gives when it next is. */
static algal_status tend(int64_t *out, shepherd_site *site, shepherd_crew crew, algal_str name, algal_error *err)
{
    SCOPED_ARENA(scratch);
    const algal_json *scheduled;
    shepherd_report report;
    TRY(schedule_read(&scheduled, out, &scratch, site->store, name, err));
    if (scheduled && *out > os_wall_ms())
        return ALGAL_OK;
    if (scheduled)
        TRY(shepherd_poll(site, name, os_wall_ms(), err));
    TRY(shepherd_inspect(&report, &scratch, site->store, name, err));
    if (scheduled && shepherd_has_verdict(&report))
        crew.tell(name, &report, nullptr);
    *out = report.active ? report.due_ms : INT64_MAX;
    return ALGAL_OK;
}

typedef struct shift {
    shepherd_site *site;
    shepherd_crew crew;
    algal_arena *arena;
    table setbacks; /* by name: when to try again one that failed, as it does with no token */
} shift;

static algal_status make_round(int64_t *out, shift *self, algal_error *err)
{
    SCOPED_ARENA(scratch);
    str_list names;
    *out = INT64_MAX;
    TRY(store_names(&names, &scratch, self->site->store, STR(SCHEDULE_SHELF), STORE_RECORD, err));
    EACH (name, names) {
        SCOPED_ERROR(why);
        int64_t due_ms = INT64_MAX;
        int64_t *retry_at = table_get(&self->setbacks, *name);
        if (algal_cancel_requested(self->site->cancel) || (retry_at && os_monotonic_ms() < *retry_at))
            continue;
        algal_status status = tend(&due_ms, self->site, self->crew, *name, &why);
        if (status == ALGAL_OK) {
            *out = due_ms < *out ? due_ms : *out;
        } else if (status != ALGAL_CANCELLED) {
            if (!retry_at)
                table_put(&self->setbacks, self->arena, str_copy(self->arena, *name),
                          retry_at = NEW(self->arena, int64_t));
            *retry_at = os_deadline_in(SETBACK_MS);
            self->crew.tell(*name, nullptr, &why);
        }
    }
    return ALGAL_OK;
}

algal_status shepherd_work(shepherd_site *site, shepherd_crew crew, algal_error *err)
{
    SCOPED_ARENA(arena);
    shift self = {site, crew, .arena = &arena};
    store_watch *schedule = nullptr;
    while (!algal_cancel_requested(site->cancel)) {
        int64_t due_ms;
        TRY(make_round(&due_ms, &self, err));
        if (crew.stay == CREW_ONE_PASS || (crew.stay == CREW_UNTIL_IDLE && due_ms == INT64_MAX))
            break;
        TRY(schedule ? sleep_until(due_ms, OS_NO_DEADLINE, schedule, site, err)
                     : watch_schedule(&schedule, &arena, site, err));
    }
    return ALGAL_OK;
}
