/* The two tools through which an organism uses a mailbox. */
#include "kernel/manifest/ports.h"
#include "kernel/process/mailbox.h"

static algal_status ended(algal_answer *out, algal_status status)
{
    out->completion = status == ALGAL_IO_FAILED ? ALGAL_UNKNOWN : ALGAL_DONE;
    return status;
}

static algal_status call_send(algal_answer *out, void *, const algal_json *inputs, const algal_call *call,
                              algal_error *err)
{
    algal_digest id;
    TRY(ended(out, mailbox_send(&id, call->host->store, json_str(JSON_GET(inputs, "mailbox")),
                                JSON_GET(inputs, "message"), call->idempotency_key, err)));
    out->output = JSON_OBJECT(call->arena, MEMBER("id", id));
    return ALGAL_OK;
}

static algal_status call_receive(algal_answer *out, void *, const algal_json *inputs, const algal_call *call,
                                 algal_error *err)
{
    const algal_json *handle = JSON_GET(inputs, "mailbox");
    /* Outside a process every run of an organism has the same key, and each should get the next message. */
    const algal_digest *key = call->process.ptr ? &call->idempotency_key : nullptr;
    mailbox_message message;
    algal_status status = mailbox_receive(&message, call->arena, call->host->store, json_str(handle), key, err);
    if (status == ALGAL_EFFECT_SUSPENDED)
        out->wake = JSON_ARRAY(call->arena, handle);
    TRY(ended(out, status));
    out->output = JSON_OBJECT(call->arena, MEMBER("id", message.id), MEMBER("message", message.value));
    return ALGAL_OK;
}

static const algal_tool send_tool = {
    .name = STR_INIT("mailbox.send.v1"),
    .description = STR_INIT("Sends a message to the mailbox of a send handle."),
    .signature = {.inputs = PORTS(PORT("mailbox", CAP, .capability = STR_INIT("mailbox-send")),
                                  PORT("message", JSON, .optional = false)),
                  .outputs = PORTS(PORT("id", TEXT, .optional = false)),
                  .cost = 100,
                  .writes = true,
                  .max_output_bytes = 256},
    .repeatable = true,
    .call = call_send,
};

static const algal_tool receive_tool = {
    .name = STR_INIT("mailbox.receive.v1"),
    .description =
        STR_INIT("Takes the oldest message from the mailbox of a receive handle, waiting for one if need be."),
    .signature = {.inputs = PORTS(PORT("mailbox", CAP, .capability = STR_INIT("mailbox-receive"))),
                  .outputs = PORTS(PORT("id", TEXT, .optional = false), PORT("message", JSON, .optional = false)),
                  .cost = 100,
                  .writes = true,
                  .max_output_bytes = 262'144},
    .repeatable = true,
    .call = call_receive,
};

algal_tool mailbox_send_tool(void)
{
    return send_tool;
}

algal_tool mailbox_receive_tool(void)
{
    return receive_tool;
}
