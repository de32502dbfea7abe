#include "adapters/transports.h"

#include "adapters/host/entry.h"
#include "adapters/http/http.h"
#include "adapters/http/url.h"
#include "kernel/os/file.h"
#include "kernel/os/system.h"

#include <errno.h>
#include <sys/stat.h>

constexpr size_t MAX_FILE_BYTES = 65'536;
constexpr size_t MAX_TRANSPORTS = 16;
constexpr size_t MAX_PLACE_BYTES = 4096;
constexpr int64_t FETCH_TIMEOUT_MS = 15'000;

static algal_str bundle_at(algal_arena *arena, const char *base, algal_digest root)
{
    return url_join(arena, str_of(base), str_format(arena, "/%s.bundle.json", DIGEST_HEX(root)));
}

static algal_status fetch_from_folder(const algal_json **out, void *context, algal_arena *arena, algal_digest root,
                                      const algal_cancel *, algal_error *err)
{
    const char *path = bundle_at(arena, context, root).ptr;
    struct stat info;
    *out = nullptr;
    if (stat(path, &info) != 0)
        return errno == ENOENT ? ALGAL_OK : FAIL_ERRNO(err, "cannot open %s", path);
    if (!S_ISREG(info.st_mode) || (size_t)info.st_size > JSON_MAX_BYTES) {
        algal_error_set(err, ALGAL_BUDGET_EXHAUSTED, "JSON artifact file type or bytes");
        error_hint(err, "%s must be a regular file of at most %zu bytes", path, JSON_MAX_BYTES);
        return ALGAL_BUDGET_EXHAUSTED;
    }
    return json_read_file(out, arena, path, JSON_MAX_BYTES, err);
}

static algal_status fetch_from_web(const algal_json **out, void *context, algal_arena *arena, algal_digest root,
                                   const algal_cancel *cancel, algal_error *err)
{
    SCOPED_ARENA(scratch);
    http_request request = {.url = bundle_at(&scratch, context, root),
                            .max_bytes = JSON_MAX_BYTES,
                            .deadline = os_deadline_in(FETCH_TIMEOUT_MS),
                            .cancel = cancel};
    http_response response;
    *out = nullptr;
    TRY(http_open(&response, &scratch, &request, err));
    if (response.status == 404)
        return ALGAL_OK;
    if (response.status != 200) {
        algal_error_set(err, ALGAL_IO_FAILED, "transport returned HTTP %u", response.status);
        error_hint(err, "%s must be served as it is, with no sign-in or redirect", request.url.ptr);
        return ALGAL_IO_FAILED;
    }
    TRY(http_read_rest(&response, JSON_MAX_BYTES, err));
    TRY_AT(algal_json_parse(out, arena, response.body, err), err, "%s", request.url.ptr);
    return ALGAL_OK;
}

static algal_transport read_transport(algal_arena *arena, json_cursor at, const char *folder)
{
    const char *place = str_cstr(arena, entry_read_name(at, MAX_PLACE_BYTES));
    if (!strstr(place, "://"))
        return (algal_transport){at.key, fetch_from_folder, (void *)path_join(arena, folder, place)};
    SCOPED_ERROR(cause);
    if (url_check_base(str_of(place), &cause) != ALGAL_OK)
        read_fail_with(at, &cause);
    return (algal_transport){at.key, fetch_from_web, (void *)place};
}

algal_status transports_read(const algal_transport **out, size_t *count, algal_arena *arena, const algal_json *document,
                             const char *folder, algal_error *err)
{
    json_reader reader = {.err = err};
    json_cursor root = read_root(&reader, document);
    *count = read_object(root) ? document->count : 0;
    READ_CHECK(root, *count <= MAX_TRANSPORTS, "expected at most %zu transports", MAX_TRANSPORTS);
    algal_transport *transports = NEW_ARRAY(arena, algal_transport, *count);
    READ_EACH (at, root)
        transports[at.index] = read_transport(arena, at, folder);
    *out = transports;
    return reader.status;
}

algal_status transports_file_read(const algal_transport **out, size_t *count, algal_arena *arena, const char *path,
                                  algal_error *err)
{
    const algal_json *document;
    TRY(json_read_config(&document, arena, path, MAX_FILE_BYTES, err));
    TRY_AT(transports_read(out, count, arena, document, ".", err), err, "%s", file_label(path));
    return ALGAL_OK;
}
