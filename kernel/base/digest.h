/* SHA-256 and the text encodings of bytes. This is the only module that knows mbedTLS. */
#pragma once

#include "kernel/base/str.h"

/* The argument for `%s`: all of the digest, or just its 64 hex digits. Valid to the end of the full expression. */
#define DIGEST_ARG(digest) (algal_digest_format(digest).text)
#define DIGEST_HEX(digest) (algal_digest_format(digest).text + DIGEST_PREFIX_LEN)

constexpr size_t DIGEST_PREFIX_LEN = 7;
constexpr size_t DIGEST_TEXT_LEN = 71;

/* A hash in progress. A copy of it carries on independently. */
typedef struct hasher {
    uint64_t state[16];
} hasher;

hasher hasher_start(void);
void hasher_add(hasher *hash, algal_str bytes);
algal_digest hasher_finish(hasher hash);

algal_digest digest_of(algal_str bytes);
bool digest_equal(algal_digest a, algal_digest b);
algal_str digest_str(algal_arena *arena, algal_digest digest);
/* Reads 64 lower-case hex digits with no prefix. */
[[nodiscard]] bool digest_parse_hex(algal_digest *out, algal_str hex);
/* The digest's own bytes, as a table key. */
algal_str digest_key(const algal_digest *digest);

algal_str hex_encode(algal_arena *arena, algal_str bytes);
algal_str base64_encode(algal_arena *arena, algal_str bytes);
[[nodiscard]] bool base64_decode(algal_str *out, algal_arena *arena, algal_str text);
