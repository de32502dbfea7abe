/* What checkout.c, reset.c and dot_git.c share. */
#pragma once

#include "repair/git/checkout.h"
#include "repair/git/internal.h"

struct checkout {
    algal_arena *arena;
    const char *vault_path;
    vault *store;
    pinned pin;
    listing pinned_files;
    const char *origin; /* where carried files come from */
    listing carried;

    /* What the last reset wrote, carried files included. A file whose stamp still holds is exactly that. */
    algal_arena written_memory;
    listing written;
    git_oid written_tree; /* zero before this process has reset the tree */
};

/* The files of `tree` and the carried ones, with the stamps of those that the last reset wrote. */
[[nodiscard]] algal_status checkout_expected(listing *out, algal_arena *arena, checkout *work, object_name tree,
                                             algal_error *err);
/* Gives the working tree a repository whose HEAD and index are the pinned tree, for the agent and checks to use. */
[[nodiscard]] algal_status checkout_make_dot_git(checkout *work, int root, algal_error *err);
