/* Finds a process's descendants in /proc. It is part of the keeper, so it may use nothing but libc. */
#include "kernel/os/keeper/keeper.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct tree_node {
    pid_t pid;
    pid_t parent;
    pid_t group;
} tree_node;

/* stat: pid (name) state parent group ... The name may itself hold parentheses. */
static bool read_node(tree_node *out, const char *name)
{
    out->pid = (pid_t)strtol(name, nullptr, 10);
    char text[256];
    snprintf(text, sizeof text, "/proc/%d/stat", out->pid);
    int fd = out->pid > 0 ? open(text, O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0)
        return false;
    ssize_t len = read(fd, text, sizeof text - 1);
    close(fd);
    if (len <= 0)
        return false;
    text[len] = '\0';
    char *rest = strrchr(text, ')');
    if (!rest || strlen(rest) < sizeof ") S ")
        return false;
    out->parent = (pid_t)strtol(rest + strlen(") S "), &rest, 10);
    out->group = (pid_t)strtol(rest, nullptr, 10);
    return true;
}

static tree_node *read_all_nodes(size_t *count)
{
    DIR *proc = opendir("/proc");
    if (!proc)
        return nullptr;
    tree_node *nodes = nullptr;
    size_t capacity = 0;
    for (const struct dirent *entry; (entry = readdir(proc));) {
        if (*count == capacity) {
            capacity = 2 * capacity + 256;
            nodes = reallocarray(nodes, capacity, sizeof *nodes);
            if (!nodes)
                abort();
        }
        if (read_node(&nodes[*count], entry->d_name))
            ++*count;
    }
    closedir(proc);
    return nodes;
}

void tree_walk(pid_t root, void (*visit)(void *context, pid_t pid, pid_t group), void *context)
{
    size_t count = 0;
    tree_node *nodes = read_all_nodes(&count);

    /* Breadth first: descendants gather at the front, where each in turn is the parent to look for. */
    size_t found = 0;
    for (size_t parents = 0; parents <= found; parents++) {
        pid_t parent = parents == 0 ? root : nodes[parents - 1].pid;
        for (size_t i = found; i < count; i++) {
            tree_node node = nodes[i];
            if (node.parent != parent)
                continue;
            nodes[i] = nodes[found];
            nodes[found++] = node;
            visit(context, node.pid, node.group);
        }
    }
    free(nodes);
}
