/* The sections of a page about one run, or about a process and its latest run. */
#pragma once

#include "cli/report/html.h"
#include "kernel/process/process.h"

/* A boxed sentence, coloured as the word `status` would be. */
void page_notice(buffer *page, algal_str status, algal_str lead, algal_str text);
/* The figures, failure, inputs, result, picture, cells and effects. `manifest` may be null. */
void page_run(buffer *page, const algal_manifest *manifest, const algal_receipt *receipt);
void page_history(buffer *page, process_chain chain);
