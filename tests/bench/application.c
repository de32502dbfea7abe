/* application STORE COUNT: adds COUNT states to the application `release`, and prints each commit's milliseconds. */
#include "kernel/application/session.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static double now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return ((double)now.tv_sec * 1e3) + ((double)now.tv_nsec / 1e6);
}

/* Each commit opens the store anew, as a command does. */
static algal_status commit(const char *folder, algal_error *err)
{
    SCOPED_ARENA(arena);
    algal_host host = {};
    application self = {&arena, &host, .err = err};
    TRY(algal_store_open_folder(&host.store, &arena, folder, err));
    app_begin(&self);
    app_advance(&self, app_open(&self, JSON(&arena, "release"), true), OBJECT(&self, MEMBER("kind", "memory")));
    return app_finish(&self);
}

int main(int argc, char **argv)
{
    SCOPED_ERROR(err);
    for (long left = argc == 3 ? strtol(argv[2], nullptr, 10) : 0; left > 0; left--) {
        double start = now_ms();
        if (commit(argv[1], &err) != ALGAL_OK) {
            fprintf(stderr, "%.*s\n", STR_ARG(err.message));
            return EXIT_FAILURE;
        }
        printf("%f\n", now_ms() - start);
    }
    return EXIT_SUCCESS;
}
