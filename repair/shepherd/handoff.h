/* From a `repair` verdict to a repair: the exact commit that failed, and what CI said of it as data in the task. */
#pragma once

#include "repair/loop/repair.h"
#include "repair/shepherd/shepherd.h"

typedef struct handoff {
    pull_address pull;
    algal_str name;
    const algal_json *packet;
    algal_str clone_url;
    bool from_fork; /* its checks would run a stranger's code, so the caller must ask first */
} handoff;

/* Refuses a shepherd whose verdict is not `repair`. */
[[nodiscard]] algal_status handoff_find(handoff *out, algal_arena *arena, algal_store *store, algal_str name,
                                        algal_error *err);
/* The question to put to the person about a fork. */
algal_str handoff_warning(algal_arena *arena, const handoff *from);
/* Fetches the commit into a folder under the site's home, unless the request's clone has it, and fills the request. */
[[nodiscard]] algal_status handoff_prepare(repair_request *request, algal_arena *arena, const repair_site *site,
                                           const handoff *from, algal_error *err);

/* One of a packet's `failedChecks` as plain text: its link, annotations and log. */
algal_str handoff_describe_failure(algal_arena *arena, const algal_json *check);
