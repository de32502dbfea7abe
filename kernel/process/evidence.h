/* `algal.process-evidence.v1`: a process's whole history as one document, which verifies with no store and no host. */
#pragma once

#include "kernel/process/process.h"

/* Verifies the process, collects what the replay read, and verifies the result. */
[[nodiscard]] algal_status evidence_export(const algal_json **out, algal_arena *arena, const algal_host *host,
                                           algal_str name, algal_error *err);

typedef struct evidence_report {
    process_report process;
    process_chain chain;
    const algal_manifest *manifest;
    algal_digest digest; /* of the document */
} evidence_report;

/* A document that is not consistent is an error that says why. */
[[nodiscard]] algal_status evidence_verify(evidence_report *out, algal_arena *arena, const algal_json *document,
                                           algal_error *err);
/* `{ok,digest,status,generations,receipts,evidenceDigest}`. */
const algal_json *evidence_report_json(algal_arena *arena, const evidence_report *report);
