/*
 * The parts of durable.bench.mjs that need the library. Each prints what it measured, in milliseconds.
 *
 *     durable steps STORE MANIFEST CHILD   a process of in-process writes, and as many bare appends with a sync each
 *     durable fill STORE MANIFEST FROM TO  adds processes that wait: the first 50 on a mailbox of their own, and the
 *                                          rest on one that stays empty. Every tenth adds a message to `deep`
 *     durable hash FILE                    SHA-256 of a file
 */
#include "adapters/postgres/postgres.h"
#include "kernel/manifest/ports.h"
#include "kernel/os/file.h"
#include "kernel/process/mailbox.h"
#include "kernel/process/process.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

constexpr size_t ROUNDS = 5;
constexpr size_t OWN_MAILBOXES = 50;

/* Filling a store is not what is measured, so it goes without syncs. These take the place of the C library's. */
static bool skips_syncs;

int fsync(int fd)
{
    return skips_syncs ? 0 : (int)syscall(SYS_fsync, fd);
}

int fdatasync(int fildes)
{
    return skips_syncs ? 0 : (int)syscall(SYS_fdatasync, fildes);
}

int sync_file_range(int fd, off_t offset, off_t count, unsigned flags)
{
    return skips_syncs ? 0 : (int)syscall(SYS_sync_file_range, fd, offset, count, flags);
}

static double now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return ((double)now.tv_sec * 1e3) + ((double)now.tv_nsec / 1e6);
}

static algal_status load_manifest(const algal_manifest **out, algal_arena *arena, const char *path, algal_error *err)
{
    const algal_json *document;
    TRY(json_read_file(&document, arena, path, JSON_MAX_BYTES, err));
    return algal_manifest_parse(out, arena, document, err);
}

static algal_status add_one(algal_answer *out, void *calls, const algal_json *inputs, const algal_call *call,
                            algal_error *)
{
    ++*(size_t *)calls;
    out->output = JSON_OBJECT(call->arena, MEMBER("value", JSON_GET(inputs, "value")->number + 1));
    return ALGAL_OK;
}

static algal_status append_bare(const char *path, size_t count, algal_error *err)
{
    static const char line[256] = {};
    SCOPED_FD fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    for (size_t i = 0; i < count; i++)
        if (write(fd, line, sizeof line) < 0 || fdatasync(fd) != 0)
            return FAIL_ERRNO(err, "cannot append to %s", path);
    return ALGAL_OK;
}

static algal_status time_steps(algal_arena *arena, char **args, algal_error *err)
{
    static const algal_port value[] = {PORT("value", JSON, .optional = false)};
    size_t calls = 0;
    algal_tool tool = {STR("add.v1"), .signature = {{value, 1}, {value, 1}, .writes = true, .max_output_bytes = 64},
                       .call = add_one, .context = &calls};
    const algal_manifest *child;
    algal_host host = {.tools = &tool, .tool_count = 1, .modules = &child, .module_count = 1};
    process_spec spec = {.args = JSON_OBJECT(arena, MEMBER("in", JSON_OBJECT(arena, MEMBER("value", 0U))))};
    TRY(postgres_is_url(str_of(args[0])) ? postgres_open(&host.store, arena, args[0], 60'000, err)
                                         : algal_store_open_folder(&host.store, arena, args[0], err));
    TRY(load_manifest(&spec.manifest, arena, args[1], err));
    TRY(load_manifest(&child, arena, args[2], err));
    for (size_t round = 0; round < ROUNDS; round++) {
        SCOPED_ARENA(scratch);
        process_state state;
        spec.name = str_format(&scratch, "steps-%zu", round);
        calls = 0;
        double start = now_ms();
        TRY(process_start(&state, &scratch, &host, &spec, err));
        double middle = now_ms();
        TRY(append_bare(str_format(&scratch, "bare-%zu", round).ptr, calls, err));
        printf("{\"status\":\"%s\",\"calls\":%zu,\"ours\":%f,\"bare\":%f}\n", process_status_name(state.status), calls,
               middle - start, now_ms() - middle);
    }
    return ALGAL_OK;
}

static algal_status fill(algal_arena *arena, char **args, algal_error *err)
{
    skips_syncs = true;
    algal_tool tool = mailbox_receive_tool();
    algal_host host = {.tools = &tool, .tool_count = 1};
    process_spec spec = {};
    mailbox_config deep;
    mailbox_config empty;
    TRY(algal_store_open_folder(&host.store, arena, args[0], err));
    TRY(load_manifest(&spec.manifest, arena, args[1], err));
    TRY(mailbox_create(&deep, arena, host.store, STR("deep"), MAILBOX_MAX_MESSAGES, 0, err));
    TRY(mailbox_create(&empty, arena, host.store, STR("empty"), 0, 0, err));
    for (size_t i = strtoul(args[2], nullptr, 10); i < strtoul(args[3], nullptr, 10); i++) {
        SCOPED_ARENA(scratch);
        mailbox_config box = empty;
        process_state state;
        algal_digest id;
        spec.name = str_format(&scratch, "p%zu", i);
        if (i < OWN_MAILBOXES)
            TRY(mailbox_create(&box, &scratch, host.store, spec.name, 0, 0, err));
        spec.args = JSON_OBJECT(&scratch, MEMBER("in", JSON_OBJECT(&scratch, MEMBER("box", box.receive))));
        TRY(process_start(&state, &scratch, &host, &spec, err));
        if (i % 10 == 0)
            TRY(mailbox_send(&id, host.store, deep.send, JSON(&scratch, i), digest_of(spec.name), err));
    }
    /* What is still on its way to the disk would slow whatever is timed next. */
    SCOPED_FD folder = open(args[0], O_RDONLY | O_CLOEXEC);
    return folder >= 0 && syncfs(folder) == 0 ? ALGAL_OK : FAIL_ERRNO(err, "cannot sync %s", args[0]);
}

static algal_status time_hash(algal_arena *arena, const char *path, algal_error *err)
{
    algal_str bytes;
    TRY(file_read(&bytes, arena, path, JSON_MAX_BYTES, err));
    for (size_t round = 0; round < ROUNDS; round++) {
        double start = now_ms();
        algal_digest digest = digest_of(bytes);
        printf("{\"ms\":%f,\"digest\":\"%s\"}\n", now_ms() - start, DIGEST_ARG(digest));
    }
    return ALGAL_OK;
}

static algal_status measure(algal_arena *arena, int argc, char **argv, algal_error *err)
{
    if (argc == 5 && strcmp(argv[1], "steps") == 0)
        return time_steps(arena, argv + 2, err);
    if (argc == 6 && strcmp(argv[1], "fill") == 0)
        return fill(arena, argv + 2, err);
    if (argc == 3 && strcmp(argv[1], "hash") == 0)
        return time_hash(arena, argv[2], err);
    return FAIL(err, ALGAL_PARSE_FAILED, "usage: durable steps|fill|hash ...");
}

int main(int argc, char **argv)
{
    SCOPED_ARENA(arena);
    SCOPED_ERROR(err);
    if (measure(&arena, argc, argv, &err) == ALGAL_OK)
        return EXIT_SUCCESS;
    fprintf(stderr, "%.*s\n", STR_ARG(algal_error_describe(&arena, &err)));
    return EXIT_FAILURE;
}
