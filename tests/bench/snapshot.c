/* Takes a snapshot of the repository in the current folder for each line of input, and prints its tree and time. */
#include "repair/git/snapshot.h"

#include <stdio.h>
#include <time.h>

static double now_ms(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6;
}

static algal_status serve(const char *folder, algal_error *err)
{
    SCOPED_ARENA(arena);
    snapshotter *camera = nullptr;
    for (char line[16]; fgets(line, sizeof line, stdin);) {
        double start = now_ms();
        repo *source;
        object_name tree;
        if (!camera) {
            TRY(repo_open(&source, &arena, ".", err));
            TRY(snapshotter_open(&camera, &arena, source, folder, err));
        }
        TRY(snapshot_take(&tree, camera, err));
        printf("%s %f\n", tree.hex, now_ms() - start);
        fflush(stdout);
    }
    return ALGAL_OK;
}

int main(int argc, char **argv)
{
    SCOPED_ERROR(err);
    if (argc == 2 && serve(argv[1], &err) == ALGAL_OK)
        return 0;
    fprintf(stderr, "%.*s\n", STR_ARG(err.message));
    return 1;
}
