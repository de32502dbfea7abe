/*
 * What passes between the keeper and the process that started it, and the one piece of code that they share.
 *
 * The keeper's arguments are a folder (empty for "stay here") and then the program's argv. It sends one report when the
 * program has started or failed to, and another when the whole tree is gone. SIGTERM is passed on to the program's
 * group; the end of the socket's input is the order to kill.
 */
#pragma once

#include <stddef.h>
#include <sys/types.h>

/* Descriptors 0 to 2 are the program's standard streams. */
enum keeper_descriptor {
    KEEPER_SOCKET = 3,
    KEEPER_TAIL,  /* a regular file to hold the end of the program's standard error, or anything else for none */
    KEEPER_IMAGE, /* the keeper's own executable */
    KEEPER_DESCRIPTORS,
};

constexpr size_t KEEPER_TAIL_BYTES = 4096;

typedef struct keeper_report {
    enum { KEEPER_STARTED, KEEPER_NO_FOLDER, KEEPER_NOT_STARTED, KEEPER_ENDED } event;
    int value; /* the program's pid, an errno value or a wait status */
} keeper_report;

/* Calls `visit` for each descendant of `root`, zombies included, parents first. */
void tree_walk(pid_t root, void (*visit)(void *context, pid_t pid, pid_t group), void *context);
