/*
 * Does to thousands of processes what would take too long with a command for each.
 *
 *     crowd create URL MANIFEST FROM TO   creates pFROM and on, each with its own name as the argument `in.name`
 *     crowd verify URL                    replays every history, and prints each process's name and status
 */
#include "adapters/postgres/postgres.h"
#include "kernel/process/process.h"

#include <stdio.h>
#include <stdlib.h>

static algal_status create(algal_arena *arena, const algal_host *host, char **args, algal_error *err)
{
    const algal_json *document;
    process_spec spec = {};
    TRY(json_read_file(&document, arena, args[0], JSON_MAX_BYTES, err));
    TRY(algal_manifest_parse(&spec.manifest, arena, document, err));
    for (size_t i = strtoul(args[1], nullptr, 10); i < strtoul(args[2], nullptr, 10); i++) {
        SCOPED_ARENA(scratch);
        process_state state;
        spec.name = str_format(&scratch, "p%zu", i);
        spec.args = JSON_OBJECT(&scratch, MEMBER("in", JSON_OBJECT(&scratch, MEMBER("name", spec.name))));
        TRY(process_create(&state, &scratch, host, &spec, err));
    }
    return ALGAL_OK;
}

static algal_status verify(algal_arena *arena, const algal_host *host, algal_error *err)
{
    str_list names;
    TRY(process_names(&names, arena, host->store, err));
    EACH (name, names) {
        SCOPED_ARENA(scratch);
        process_report report;
        TRY(process_verify(&report, &scratch, host, *name, err));
        printf("%.*s %s\n", STR_ARG(*name), process_status_name(report.head.status));
    }
    return ALGAL_OK;
}

static algal_status run(algal_arena *arena, int argc, char **argv, algal_error *err)
{
    bool creates = argc == 6 && strcmp(argv[1], "create") == 0;
    if (!creates && (argc != 3 || strcmp(argv[1], "verify") != 0))
        return FAIL(err, ALGAL_PARSE_FAILED, "usage: crowd create|verify URL ...");
    algal_host host = {};
    TRY(postgres_open(&host.store, arena, argv[2], 60'000, err));
    return creates ? create(arena, &host, argv + 3, err) : verify(arena, &host, err);
}

int main(int argc, char **argv)
{
    SCOPED_ARENA(arena);
    SCOPED_ERROR(err);
    if (run(&arena, argc, argv, &err) == ALGAL_OK)
        return EXIT_SUCCESS;
    fprintf(stderr, "%.*s\n", STR_ARG(algal_error_describe(&arena, &err)));
    return EXIT_FAILURE;
}
