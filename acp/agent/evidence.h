/*
 * Checking a session, here or elsewhere. Its runs are processes, so its evidence is theirs, in order:
 * `algal.session-evidence.v1`. Each run is stored with the signatures of the tools that it was given, so that it can be
 * replayed without the editor or the tools of that day.
 */
#pragma once

#include "kernel/store/store.h"

typedef struct session_tally {
    size_t runs;
    size_t receipts;
    size_t unfinished;
} session_tally;

/* An object that maps the name of each of the host's tools to its signature. */
const algal_json *tool_signatures(algal_arena *arena, const algal_host *host);

/* Replays every run. Only the host's store and cancellation token are used. */
[[nodiscard]] algal_status session_verify(session_tally *out, const algal_host *host, algal_str id, algal_error *err);
/* Turns `first` to `last`, counted from 1. */
[[nodiscard]] algal_status session_export(const algal_json **out, algal_arena *arena, const algal_host *host,
                                          algal_str id, uint64_t first, uint64_t last, algal_error *err);

bool is_session_evidence(const algal_json *document);
/* Gives `{ok,sessionId,runs:[REPORT],receipts,evidenceDigest}`. A document that is not consistent is an error. */
[[nodiscard]] algal_status session_evidence_verify(const algal_json **out, algal_arena *arena,
                                                   const algal_json *document, algal_error *err);
