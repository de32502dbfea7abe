#include "repair/git/internal.h"

#include "adapters/dynamic.h"

libgit2_functions libgit2;

static void start_once(void)
{
    libgit2.libgit2_init();
    /* Git itself checks neither on each use, and together they double the cost of a checkout. */
    libgit2.libgit2_opts(GIT_OPT_ENABLE_STRICT_HASH_VERIFICATION, 0);
    libgit2.libgit2_opts(GIT_OPT_ENABLE_STRICT_OBJECT_CREATION, 0);
    /* Extensions that change nothing of what we read. */
    const char *harmless[] = {"worktreeconfig", "relativeworktrees", "partialclone", "preciousobjects"};
    libgit2.libgit2_opts(GIT_OPT_SET_EXTENSIONS, harmless, COUNT_OF(harmless));
}

algal_status library_start(algal_error *err)
{
#define LIBGIT2_NAME(name) "git_" #name,
    static const char *const names[] = {LIBGIT2_FUNCTIONS(LIBGIT2_NAME) nullptr};
#undef LIBGIT2_NAME
    static dynamic_library library = {.file = "libgit2.so." LIBGIT2_SOVERSION,
                                      .package = "libgit2-" LIBGIT2_SOVERSION,
                                      .start = start_once,
                                      .names = names,
                                      .functions = &libgit2};
    return dynamic_load(&library, err);
}

void library_set_error(algal_error *err, const char *format, ...)
{
    SCOPED_ARENA(scratch);
    buffer what = {.arena = &scratch};
    va_list arguments;
    va_start(arguments);
    buffer_vprintf(&what, format, arguments);
    va_end(arguments);
    const git_error *cause = libgit2.error_last();
    algal_error_set(err, ALGAL_IO_FAILED, "%s: %s", buffer_str(&what).ptr, cause ? cause->message : "unknown error");
}

bool object_name_parse(object_name *out, algal_str text)
{
    *out = (object_name){};
    if (text.len != GIT_OID_HEXSZ)
        return false;
    memcpy(out->hex, text.ptr, text.len);
    return strspn(out->hex, "0123456789abcdef") == GIT_OID_HEXSZ;
}

object_name name_of(const git_oid *id)
{
    object_name name = {};
    libgit2.oid_fmt(name.hex, id);
    return name;
}

git_oid id_of(object_name name)
{
    git_oid id = {};
    if (name.hex[0])
        libgit2.oid_fromstr(&id, name.hex);
    return id;
}

git_oid id_of_blob(algal_str bytes)
{
    git_oid id = {};
    libgit2.odb_hash(&id, str_chars(bytes), bytes.len, GIT_OBJECT_BLOB);
    return id;
}
