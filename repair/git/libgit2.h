/*
 * libgit2 brings TLS, Kerberos and SSH libraries with it, and linking them would add 4 ms to every start. It is loaded
 * on first use instead, and `git_tree_lookup` is called as `libgit2.tree_lookup`.
 */
#pragma once

#include <git2.h>
#include <git2/sys/mempack.h>
#include <git2/sys/odb_backend.h>
#include <git2/sys/repository.h>

// clang-format off
#define LIBGIT2_FUNCTIONS(X)                                                                                           \
    X(attr_cache_flush) X(attr_get_many) X(attr_value) X(buf_dispose) X(commit_free) X(commit_lookup) X(commit_time)   \
    X(commit_tree_id) X(config_free) X(config_get_bool) X(config_get_path) X(config_get_string_buf)                    \
    X(credential_ssh_key_from_agent) X(credential_userpass_plaintext_new) X(diff_options_init) X(error_last)           \
    X(fetch_options_init) X(filter_list_apply_to_buffer) X(filter_list_free) X(filter_list_load)                       \
    X(ignore_path_is_ignored) X(index_add) X(index_entry_is_conflict) X(index_entrycount) X(index_free)                \
    X(index_get_byindex) X(index_new) X(index_open) X(index_write) X(libgit2_init) X(libgit2_opts) X(mempack_new)      \
    X(merge_file) X(merge_file_result_free) X(object_free) X(object_id) X(object_peel) X(odb_add_backend)              \
    X(odb_add_disk_alternate) X(odb_backend_loose) X(odb_exists_ext) X(odb_free) X(odb_hash) X(odb_new)                \
    X(odb_object_data) X(odb_object_free) X(odb_object_size) X(odb_read) X(odb_read_header) X(odb_write) X(oid_equal)  \
    X(oid_fmt) X(oid_fromstr) X(oid_is_zero) X(packbuilder_free) X(packbuilder_insert_commit)                          \
    X(packbuilder_insert_tree) X(packbuilder_new) X(packbuilder_set_threads) X(packbuilder_write) X(patch_free)        \
    X(patch_from_buffers) X(patch_to_buf) X(reference_free) X(reference_iterator_free) X(reference_iterator_new)       \
    X(reference_lookup) X(reference_name) X(reference_next) X(reference_symbolic_target) X(reference_target)           \
    X(remote_create_anonymous) X(remote_fetch) X(remote_free) X(remote_list) X(remote_lookup) X(remote_pushurl)        \
    X(remote_url) X(repository_commondir) X(repository_config) X(repository_free) X(repository_head_unborn)            \
    X(repository_init) X(repository_is_bare) X(repository_is_shallow) X(repository_odb) X(repository_open)             \
    X(repository_open_bare) X(repository_open_ext) X(repository_path) X(repository_set_index) X(repository_set_odb)    \
    X(repository_set_workdir) X(repository_workdir) X(revparse_single) X(strarray_dispose) X(tree_entry_byindex)       \
    X(tree_entry_filemode) X(tree_entry_id) X(tree_entry_name) X(tree_entrycount) X(tree_free) X(tree_lookup)
// clang-format on

typedef struct libgit2_functions {
#define LIBGIT2_POINTER(name) typeof(git_##name) *name;
    LIBGIT2_FUNCTIONS(LIBGIT2_POINTER)
#undef LIBGIT2_POINTER
} libgit2_functions;

/* Filled in by library_start. */
extern libgit2_functions libgit2;
