/* What the parts of a mailbox share, and parking needs. */
#pragma once

#include "kernel/process/mailbox.h"

/* Holds the mailbox for as long as `arena` lives. */
[[nodiscard]] algal_status mailbox_hold(store_lease **out, algal_arena *arena, algal_store *store, algal_str name,
                                        algal_error *err);
