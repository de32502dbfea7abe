/* The organisms in a few folders, each under the name of its file. Their children are found among them. */
#pragma once

#include "kernel/manifest/manifest.h"

/* Reads an organism's file into `arena`, and adds the children that it brings to the host's modules. */
typedef struct organism_loader {
    algal_status (*load)(const algal_manifest **out, void *context, algal_arena *arena, algal_host *host,
                         const char *path, algal_error *err);
    void *context;
} organism_loader;

typedef struct catalog_entry {
    algal_str name;
    const char *path;
    const algal_manifest *manifest; /* nullptr when the file cannot be used */
    algal_str problem;              /* and then why, starting with the path */
    algal_str excerpt;              /* the same at more length, with the lines of source at fault; or absent */
} catalog_entry;

typedef struct catalog {
    LIST(catalog_entry) entries; /* in the order of the folders, so a name may come twice */
    algal_host host;             /* with all of them as modules */
} catalog;

/* A folder that is missing has no organisms, and one that cannot be read is an entry with a problem and no name. */
catalog catalog_load(algal_arena *arena, str_list folders, organism_loader loader, const algal_host *host);
/* The first entry of that name that can be used, else the first that cannot, else nullptr. */
const catalog_entry *catalog_find(const catalog *organisms, algal_str name);
/* A digest that changes when a file in the folders does. It reads none of them. */
algal_digest catalog_stamp(str_list folders);
/* One line on what an organism does. */
algal_str catalog_summary(algal_arena *arena, const catalog_entry *entry);

/* Text that changes whenever the file does. */
algal_str file_version(algal_arena *arena, const char *path);
