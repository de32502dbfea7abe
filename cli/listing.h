/* Listing a part of the store. An entry that cannot be read becomes a row with an `error`, and the listing goes on. */
#pragma once

#include "cli/cli.h"
#include "kernel/store/store.h"

typedef struct cli_listing {
    const char *name;           /* of the folder, and of the member that holds the rows */
    const char *const *columns; /* for people; ends with nullptr */
    const char *sort_key;
} cli_listing;

[[nodiscard]] algal_status cli_print_listing(const cli *app, const cli_listing *listing, json_items rows,
                                             algal_error *err);

/* Gives the members of an object's row, other than `digest`. */
typedef algal_status cli_describe(const algal_json **out, algal_arena *arena, const algal_json *object,
                                  algal_error *err);

[[nodiscard]] algal_status cli_list_objects(cli *app, store_space space, const cli_listing *listing,
                                            cli_describe *describe, algal_error *err);
/* Prints the object whose digest is, or starts with, `name`. */
[[nodiscard]] algal_status cli_print_object(cli *app, store_space space, const char *name, algal_error *err);
