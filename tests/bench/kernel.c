/*
 * Times whole runs through the public API, from JSON text to the receipt's text.
 *
 * Reads `{"manifest","modules","args","responses"}` and prints `{"receipt":...,"samples":[MILLISECONDS...]}`.
 */
#include "kernel/algal.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

constexpr int rounds = 101;
constexpr size_t max_modules = 16;

static void require(algal_status status, const algal_error *err)
{
    if (status == ALGAL_OK)
        return;
    fprintf(stderr, "%s: %.*s\n", algal_status_name(status), (int)err->message.len, err->message.ptr);
    exit(EXIT_FAILURE);
}

static algal_str run_once(algal_arena *arena, algal_str text)
{
    algal_error err = {};
    const algal_json *job;
    require(algal_json_parse(&job, arena, text, &err), &err);

    const algal_manifest *manifest;
    require(algal_manifest_parse(&manifest, arena, algal_json_get(job, ALGAL_STR("manifest")), &err), &err);

    const algal_manifest *modules[max_modules];
    algal_executor scripted;
    algal_host host = {
        .store = algal_store_open_memory(arena), .executors = &scripted, .executor_count = 1, .modules = modules};
    const algal_json *documents = algal_json_get(job, ALGAL_STR("modules"));
    for (size_t i = 0; i < documents->count && i < max_modules; i++)
        require(algal_manifest_parse(&modules[host.module_count++], arena, documents->items[i], &err), &err);
    const algal_json *responses = algal_json_get(job, ALGAL_STR("responses"));
    require(algal_executor_scripted(&scripted, arena, ALGAL_STR("scripted"), responses, &err), &err);

    algal_receipt receipt;
    require(algal_run(&receipt, arena, &host, manifest, algal_json_get(job, ALGAL_STR("args")), &err), &err);
    return algal_json_text(arena, receipt.json);
}

static double now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

int main(void)
{
    char *input = nullptr;
    size_t capacity = 0;
    ssize_t length = getdelim(&input, &capacity, '\0', stdin);
    algal_str job = {input, length > 0 ? (size_t)length : 0};
    algal_arena arena = {};

    printf("{\"receipt\":%s,\"samples\":[", run_once(&arena, job).ptr);
    algal_arena_free(&arena);
    for (int round = 0; round < rounds; round++) {
        double start = now_ms();
        run_once(&arena, job);
        algal_arena_free(&arena);
        printf("%s%.4f", round ? "," : "", now_ms() - start);
    }
    puts("]}");
    free(input);
    return EXIT_SUCCESS;
}
