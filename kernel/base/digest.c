#include "kernel/base/digest.h"

#include <mbedtls/base64.h>
#include <mbedtls/sha256.h>

static const char hex_digits[] = "0123456789abcdef";

/* The software SHA-256 of mbedTLS cannot fail, and its context holds no pointers. */
static_assert(sizeof(mbedtls_sha256_context) <= sizeof(hasher));

hasher hasher_start(void)
{
    hasher hash = {};
    (void)mbedtls_sha256_starts_ret((mbedtls_sha256_context *)&hash, 0);
    return hash;
}

void hasher_add(hasher *hash, algal_str bytes)
{
    (void)mbedtls_sha256_update_ret((mbedtls_sha256_context *)hash, (const uint8_t *)bytes.ptr, bytes.len);
}

algal_digest hasher_finish(hasher hash)
{
    algal_digest digest;
    (void)mbedtls_sha256_finish_ret((mbedtls_sha256_context *)&hash, digest.bytes);
    return digest;
}

algal_digest digest_of(algal_str bytes)
{
    hasher hash = hasher_start();
    hasher_add(&hash, bytes);
    return hasher_finish(hash);
}

bool digest_equal(algal_digest a, algal_digest b)
{
    return memcmp(a.bytes, b.bytes, sizeof a.bytes) == 0;
}

algal_str digest_key(const algal_digest *digest)
{
    return (algal_str){(const char *)digest->bytes, sizeof digest->bytes};
}

static void write_hex(char *out, algal_str bytes)
{
    for (size_t i = 0; i < bytes.len; i++) {
        *out++ = hex_digits[(uint8_t)bytes.ptr[i] >> 4];
        *out++ = hex_digits[(uint8_t)bytes.ptr[i] & 15];
    }
    *out = '\0';
}

algal_digest_text algal_digest_format(algal_digest digest)
{
    algal_digest_text out = {"sha256:"};
    write_hex(out.text + DIGEST_PREFIX_LEN, digest_key(&digest));
    return out;
}

algal_str digest_str(algal_arena *arena, algal_digest digest)
{
    algal_digest_text formatted = algal_digest_format(digest);
    return str_copy(arena, (algal_str){formatted.text, DIGEST_TEXT_LEN});
}

static int hex_value(char digit)
{
    if (digit >= '0' && digit <= '9')
        return digit - '0';
    return digit >= 'a' && digit <= 'f' ? digit - 'a' + 10 : -1;
}

bool digest_parse_hex(algal_digest *out, algal_str hex)
{
    if (hex.len != 2 * sizeof out->bytes)
        return false;
    for (size_t i = 0; i < sizeof out->bytes; i++) {
        int high = hex_value(hex.ptr[2 * i]);
        int low = hex_value(hex.ptr[(2 * i) + 1]);
        if (high < 0 || low < 0)
            return false;
        out->bytes[i] = (uint8_t)((high * 16) + low);
    }
    return true;
}

bool algal_digest_parse(algal_digest *out, algal_str text)
{
    return str_strip_prefix(&text, STR("sha256:")) && digest_parse_hex(out, text);
}

algal_str hex_encode(algal_arena *arena, algal_str bytes)
{
    char *hex = arena_alloc(arena, (2 * bytes.len) + 1);
    write_hex(hex, bytes);
    return (algal_str){hex, 2 * bytes.len};
}

algal_str base64_encode(algal_arena *arena, algal_str bytes)
{
    size_t room = ((bytes.len + 2) / 3 * 4) + 1;
    uint8_t *text = arena_zeroed(arena, room, 1);
    size_t len = 0;
    (void)mbedtls_base64_encode(text, room, &len, (const uint8_t *)bytes.ptr, bytes.len);
    return (algal_str){(const char *)text, len};
}

bool base64_decode(algal_str *out, algal_arena *arena, algal_str text)
{
    uint8_t *bytes = arena_zeroed(arena, text.len + 1, 1);
    *out = (algal_str){.ptr = (const char *)bytes};
    return mbedtls_base64_decode(bytes, text.len, &out->len, (const uint8_t *)text.ptr, text.len) == 0;
}
