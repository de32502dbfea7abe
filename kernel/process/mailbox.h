/*
 * Mailboxes: bounded queues in a store, delivered in the order sent. Sending and receiving are separate rights, each
 * an unguessable handle that can be revoked.
 */
#pragma once

#include "kernel/store/store.h"

constexpr size_t MAILBOX_MAX_MESSAGES = 1024;
constexpr size_t MAILBOX_MAX_MESSAGE_BYTES = 250'000;

typedef struct mailbox_config {
    const algal_json *json; /* the `algal.mailbox.v1` record */
    algal_str name;
    size_t max_messages; /* waiting at once */
    size_t max_message_bytes;
    algal_str send; /* the two handles */
    algal_str receive;
} mailbox_config;

/* A zero bound means the default. Asked again with the same bounds, it gives the mailbox that is there. */
[[nodiscard]] algal_status mailbox_create(mailbox_config *out, algal_arena *arena, algal_store *store, algal_str name,
                                          size_t max_messages, size_t max_message_bytes, algal_error *err);
/* A missing mailbox gives a config with no `json`. */
[[nodiscard]] algal_status mailbox_find(mailbox_config *out, algal_arena *arena, algal_store *store, algal_str name,
                                        algal_error *err);
/* Sorted. One whose creation was interrupted may be among them, and mailbox_find finds nothing for it. */
[[nodiscard]] algal_status mailbox_names(str_list *out, algal_arena *arena, algal_store *store, algal_error *err);
/* The mailbox that a live handle of the class `right` opens; else CAPABILITY_DENIED. */
[[nodiscard]] algal_status mailbox_open(mailbox_config *out, algal_arena *arena, algal_store *store, algal_str handle,
                                        algal_str right, algal_error *err);
[[nodiscard]] algal_status mailbox_revoke(algal_store *store, algal_str handle, algal_error *err);

#define MAILBOX_SEND STR("mailbox-send")
#define MAILBOX_RECEIVE STR("mailbox-receive")

/* Gives the message's id. Sending the same value under the same key again adds nothing. */
[[nodiscard]] algal_status mailbox_send(algal_digest *out, algal_store *store, algal_str handle,
                                        const algal_json *value, algal_digest key, algal_error *err);

typedef struct mailbox_message {
    algal_digest id;
    const algal_json *value;
} mailbox_message;

/* Takes the oldest message; an empty mailbox is EFFECT_SUSPENDED. Asked again with the same `key`, which may be
 * nullptr, it gives the same message. */
[[nodiscard]] algal_status mailbox_receive(mailbox_message *out, algal_arena *arena, algal_store *store,
                                           algal_str handle, const algal_digest *key, algal_error *err);
/* Fails unless the message with this key is there and whole. */
[[nodiscard]] algal_status mailbox_check_message(algal_store *store, const mailbox_config *box, algal_str key,
                                                 algal_error *err);
/* How many messages wait. */
[[nodiscard]] algal_status mailbox_count(size_t *out, algal_store *store, algal_str name, algal_error *err);

/* `mailbox.send.v1` and `mailbox.receive.v1`. They use the store of the host that calls them. */
algal_tool mailbox_send_tool(void);
algal_tool mailbox_receive_tool(void);
