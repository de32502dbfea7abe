/* Visits a project's files as its developer thinks of them: in name order, without what .gitignore files leave out. */
#pragma once

#include "acp/agent/tools/paths.h"

typedef enum entry_kind : uint8_t { ENTRY_FILE, ENTRY_FOLDER, ENTRY_OTHER } entry_kind;

typedef struct walk_entry {
    entry_kind kind; /* a link is ENTRY_OTHER, and is not followed */
    algal_str path;  /* relative to where the walk started */
    int folder;      /* a descriptor of the folder that holds `name` */
    const char *name;
} walk_entry;

typedef struct walker {
    bool recursive;
    const algal_cancel *cancel;
    /* Sets `*stop` to end the walk early. */
    algal_status (*visit)(bool *stop, void *context, const walk_entry *entry, algal_error *err);
    void *context;
    str_list hidden;       /* absolute paths to leave out */
    str_list ignore_files; /* rules for the whole tree, which later files and .gitignore files override */
} walker;

/* `start` is visited even if it is ignored itself, since it was asked for by name. */
[[nodiscard]] algal_status walk_folder(const walker *how, const confined_path *start, algal_error *err);
