/* Prints the least CPU time, in nanoseconds, of `compile FILE`, of `start PROGRAM`, or with no argument of an
 * evaluation.
 */
#include "kernel/expr/expr.h"
#include "kernel/lang/lang.h"

#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

constexpr int SAMPLES = 40;
constexpr int EVALUATIONS = 10'000;

static double nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return ((double)now.tv_sec * 1e9) + (double)now.tv_nsec;
}

static double time_compiling(const char *path)
{
    SCOPED_ARENA(arena);
    SCOPED_ERROR(err);
    const source_project *project;
    double start = nanoseconds();
    if (source_compile(&project, &arena, (source_request){.path = path}, &err) != ALGAL_OK) {
        fprintf(stderr, "%s\n", algal_error_describe(&arena, &err).ptr);
        exit(EXIT_FAILURE);
    }
    return nanoseconds() - start;
}

static double time_starting(char *path)
{
    posix_spawn_file_actions_t quiet;
    posix_spawn_file_actions_init(&quiet);
    posix_spawn_file_actions_addopen(&quiet, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    pid_t child;
    struct rusage used;
    if (posix_spawn(&child, path, &quiet, nullptr, (char *[]){path, "--version", nullptr}, environ) != 0 ||
        wait4(child, nullptr, 0, &used) < 0)
        exit(EXIT_FAILURE);
    posix_spawn_file_actions_destroy(&quiet);
    timeradd(&used.ru_utime, &used.ru_stime, &used.ru_utime);
    return ((double)used.ru_utime.tv_sec * 1e9) + ((double)used.ru_utime.tv_usec * 1e3);
}

static double time_evaluating(void)
{
    SCOPED_ARENA(arena);
    const algal_json *read_x = JSON_ARRAY(&arena, JSON(&arena, "get"), JSON(&arena, "x"));
    const algal_json *program = JSON_ARRAY(&arena, JSON(&arena, "add"), read_x, JSON(&arena, 1U));
    const algal_json *environment = JSON_OBJECT(&arena, MEMBER("x", 41U));
    double start = nanoseconds();
    for (int i = 0; i < EVALUATIONS; i++)
        if (!expr_evaluate(&arena, program, environment, EXPR_CELL_FUEL).value)
            exit(EXIT_FAILURE);
    return (nanoseconds() - start) / EVALUATIONS;
}

int main(int argc, char **argv)
{
    double best = 0;
    for (int i = 0; i < SAMPLES; i++) {
        double sample = argc < 3                        ? time_evaluating()
                        : strcmp(argv[1], "start") == 0 ? time_starting(argv[2])
                                                        : time_compiling(argv[2]);
        best = i == 0 || sample < best ? sample : best;
    }
    printf("%.0f\n", best);
    return EXIT_SUCCESS;
}
