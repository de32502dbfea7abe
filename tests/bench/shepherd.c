/* Polls a shepherd on a clock that jumps to each poll's time. Each line of input asks for one; it prints the time. */
#include "repair/shepherd/shepherd.h"

#include "kernel/os/system.h"

#include <inttypes.h>
#include <stdio.h>

static algal_status serve(const char *folder, algal_str name, algal_error *err)
{
    SCOPED_ARENA(arena);
    algal_store *store;
    TRY(algal_store_open_folder(&store, &arena, folder, err));
    shepherd_site *site = shepherd_site_new(&arena, store, nullptr);
    int64_t start_ms = os_wall_ms();
    shepherd_report report = {.due_ms = start_ms};
    for (char line[16]; fgets(line, sizeof line, stdin);) {
        TRY(shepherd_poll(site, name, report.due_ms, err));
        TRY(shepherd_inspect(&report, &arena, store, name, err));
        printf("%" PRId64 "\n", report.due_ms - start_ms);
        fflush(stdout);
    }
    return ALGAL_OK;
}

int main(int argc, char **argv)
{
    SCOPED_ERROR(err);
    if (argc == 3 && serve(argv[1], str_of(argv[2]), &err) == ALGAL_OK)
        return 0;
    fprintf(stderr, "%.*s\n", STR_ARG(err.message));
    return 1;
}
