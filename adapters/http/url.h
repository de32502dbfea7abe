/* Which URLs may be reached. The check is stricter than any parser, and reading a host file need not load libcurl. */
#pragma once

#include "kernel/base/error.h"

/* `scheme://host[:port]`: all of a URL that is safe to show. */
algal_str url_origin(algal_str url);
bool url_is_loopback(algal_str url);

/* HTTPS, or HTTP to this machine; no user name, password or fragment. */
[[nodiscard]] algal_status url_check(algal_str url, algal_error *err);
/* The same for a URL that paths are added to, which can have no query either. */
[[nodiscard]] algal_status url_check_base(algal_str url, algal_error *err);
/* `path` starts with a slash; `base` may end with one. */
algal_str url_join(algal_arena *arena, algal_str base, algal_str path);
