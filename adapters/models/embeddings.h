/* Vectors for texts, from Vercel AI Gateway or any endpoint that speaks OpenAI's embeddings. */
#pragma once

#include "adapters/models/service.h"

#define EMBEDDINGS_DEFAULT_MODEL "openai/text-embedding-3-small"

constexpr size_t EMBEDDINGS_MAX_TEXT_BYTES = 65'536;
constexpr size_t EMBEDDINGS_MAX_DIMENSION = 4096;

typedef struct embeddings {
    double *values; /* a row for each text, in their order */
    size_t dimension;
} embeddings;

/* `base_url` is absent for the gateway, and otherwise has passed url_check_base. `key_variable` may be nullptr. */
service embeddings_service(algal_arena *arena, const char *home, algal_str base_url, algal_str model,
                           const char *key_variable);

/* Embeds any number of non-empty texts, in as many requests as the service's limits need. The timeout is for each. */
[[nodiscard]] algal_status embeddings_get(embeddings *out, const service *target, const algal_str *texts, size_t count,
                                          const algal_call *call, algal_error *err);
