/* The kinds of host entry that are models. */
#pragma once

#include "adapters/host/entry.h"

#define JEV_DEFAULT_MODEL "jev-latest"

constexpr size_t MODEL_MAX_NAME_BYTES = 128;

/* Any endpoint that speaks OpenAI's chat completions, and Vercel AI Gateway as a preset of it. */
extern const executor_kind openai_kind, gateway_kind;
extern const executor_kind jev_kind;
extern const executor_kind apple_kind;

/* The name of an environment variable. Missing or null gives nullptr. */
const char *model_read_variable(algal_arena *arena, json_cursor at);

/* Asks a Jev executor one small question. */
[[nodiscard]] algal_status jev_probe(algal_answer *out, void *context, const algal_call *call, algal_error *err);
/* What an Apple executor's bridge says of itself. */
[[nodiscard]] algal_status apple_availability(const algal_json **out, void *context, const algal_call *call,
                                              algal_error *err);
