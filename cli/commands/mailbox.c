#include "kernel/process/mailbox.h"

#include "cli/host.h"
#include "cli/listing.h"
#include "cli/output.h"
#include "kernel/os/system.h"
#include "kernel/process/events.h"

constexpr uint64_t MAX_DELAY_SECONDS = 2'592'000;
constexpr uint64_t MAX_TIME_MS = UINT64_C(1) << 53;

static algal_str first_operand(const cli *app)
{
    return str_of(cli_operand(app, 0));
}

static algal_status parse_digest(algal_digest *out, algal_str text, const char *what, algal_error *err)
{
    if (algal_digest_parse(out, text))
        return ALGAL_OK;
    return FAIL(err, ALGAL_PARSE_FAILED, "%s must be sha256: and 64 lower-case hex digits", what);
}

/* `*out` is nullptr when no key was given. */
static algal_status read_key(algal_digest **out, const cli *app, algal_error *err)
{
    const char *given = cli_value(app, "idempotency-key");
    *out = given ? NEW(app->arena, algal_digest) : nullptr;
    return given ? parse_digest(*out, str_of(given), "--idempotency-key", err) : ALGAL_OK;
}

static algal_status create(cli *app, algal_error *err)
{
    uint64_t messages = 0;
    uint64_t bytes = 0;
    algal_store *store;
    mailbox_config box;
    TRY(cli_number(&messages, app, "max-messages", 1, MAILBOX_MAX_MESSAGES, err));
    TRY(cli_number(&bytes, app, "max-message-bytes", 1, MAILBOX_MAX_MESSAGE_BYTES, err));
    TRY(cli_store(&store, app, err));
    TRY(mailbox_create(&box, app->arena, store, first_operand(app), messages, bytes, err));
    return cli_print(app, box.json, err);
}

static algal_status list(cli *app, algal_error *err)
{
    algal_store *store;
    str_list names;
    json_items rows = {};
    TRY(cli_store(&store, app, err));
    TRY(mailbox_names(&names, app->arena, store, err));
    EACH (name, names) {
        SCOPED_ERROR(damage);
        mailbox_config box;
        if (mailbox_find(&box, app->arena, store, *name, &damage) != ALGAL_OK)
            PUSH(app->arena, &rows,
                 JSON_OBJECT(app->arena, MEMBER("error", algal_error_describe(app->arena, &damage)),
                             MEMBER("name", *name)));
        else if (box.json)
            PUSH(app->arena, &rows, box.json);
    }
    cli_listing listing = {"mailboxes", (const char *const[]){"name", "send", "receive", nullptr}, "name"};
    return cli_print_listing(app, &listing, rows, err);
}

static algal_status send_message(cli *app, algal_error *err)
{
    algal_digest *key;
    const algal_json *value;
    algal_store *store;
    algal_digest id;
    TRY(read_key(&key, app, err));
    TRY(cli_load_value(&value, app, cli_operand(app, 1), err));
    TRY(cli_store(&store, app, err));
    TRY(mailbox_send(&id, store, first_operand(app), value, key ? *key : digest_of(os_random_hex(app->arena, 32)),
                     err));
    return cli_print(app, JSON_OBJECT(app->arena, MEMBER("id", id)), err);
}

static algal_status receive_message(cli *app, algal_error *err)
{
    algal_digest *key;
    algal_store *store;
    mailbox_message message;
    TRY(read_key(&key, app, err));
    TRY(cli_store(&store, app, err));
    TRY(mailbox_receive(&message, app->arena, store, first_operand(app), key, err));
    return cli_print(app, JSON_OBJECT(app->arena, MEMBER("id", message.id), MEMBER("message", message.value)), err);
}

static algal_status revoke_handle(cli *app, algal_error *err)
{
    algal_store *store;
    TRY(cli_store(&store, app, err));
    TRY(mailbox_revoke(store, first_operand(app), err));
    return cli_print(app, JSON_OBJECT(app->arena, MEMBER("handle", first_operand(app)), MEMBER("revoked", true)), err);
}

static algal_status read_due_time(host_event *event, const cli *app, algal_error *err)
{
    bool is_relative = cli_value(app, "after") != nullptr;
    bool is_absolute = cli_value(app, "at") != nullptr;
    if (is_relative && is_absolute)
        return FAIL(err, ALGAL_PARSE_FAILED, "give --after or --at, not both");
    uint64_t seconds = 0;
    uint64_t at_ms = 0;
    TRY(cli_number(&seconds, app, "after", 0, MAX_DELAY_SECONDS, err));
    TRY(cli_number(&at_ms, app, "at", 0, MAX_TIME_MS, err));
    event->timed = is_relative || is_absolute;
    event->due_at_ms = is_relative ? os_wall_ms() + ((int64_t)seconds * 1000) : (int64_t)at_ms;
    return ALGAL_OK;
}

static algal_status print_event(const cli *app, algal_digest id, event_status status, algal_error *err)
{
    return cli_print(app, JSON_OBJECT(app->arena, MEMBER("eventId", id), MEMBER("status", event_status_name(status))),
                     err);
}

static algal_status post(cli *app, algal_error *err)
{
    const char *source = cli_value(app, "source");
    const char *delivery = cli_value(app, "delivery-id");
    host_event event = {.source = str_of(source ? source : "cli"),
                        .delivery_id = delivery ? str_of(delivery) : os_random_hex(app->arena, 16),
                        .target = first_operand(app)};
    algal_store *store;
    algal_digest id;
    event_status status;
    TRY(read_due_time(&event, app, err));
    TRY(cli_load_value(&event.payload, app, cli_operand(app, 1), err));
    TRY(cli_store(&store, app, err));
    TRY(event_enqueue(&id, store, &event, err));
    TRY(event_inspect(&status, store, id, err));
    return print_event(app, id, status, err);
}

static algal_status act_on_event(event_status *out, cli *app, typeof(event_inspect) *act, algal_error *err)
{
    algal_digest id;
    algal_store *store;
    TRY(parse_digest(&id, first_operand(app), "an event's id", err));
    TRY(cli_store(&store, app, err));
    TRY(act(out, store, id, err));
    return print_event(app, id, *out, err);
}

static algal_status show_event(cli *app, algal_error *err)
{
    event_status status;
    return act_on_event(&status, app, event_inspect, err);
}

static algal_status cancel_event(cli *app, algal_error *err)
{
    event_status status;
    TRY(act_on_event(&status, app, event_cancel, err));
    app->negative = status != EVENT_CANCELLED;
    return ALGAL_OK;
}

static const cli_option create_options[] = {
    {"max-messages", "N", .help = "how many may wait at once, up to 1024 (default: 64)"},
    {"max-message-bytes", "N", .help = "the size of one, up to 250000 (default: 65536)"},
    {},
};

static const cli_option key_options[] = {
    {"idempotency-key", "DIGEST", .help = "doing it again with the same key gives the same result and changes nothing"},
    {},
};

static const cli_option post_options[] = {
    {"after", "SECONDS", .help = "deliver it this much later, up to 30 days"},
    {"at", "MS", .help = "deliver it at this time, in milliseconds since 1970"},
    {"source", "ID", .help = "where the event comes from (default: cli)"},
    {"delivery-id", "TEXT", .help = "what the source calls it; posting it again adds nothing (default: random)"},
    {},
};

static const cli_command subcommands[] = {
    {.name = "create",
     .operands = "NAME",
     .summary = "Make a mailbox, and print its send and receive handles",
     .example = "algal mailbox create approvals",
     .options = CLI_OPTIONS(create_options),
     .run = create},
    {.name = "list", .summary = "List the mailboxes and their handles", .example = "algal mailbox list", .run = list},
    {.name = "send",
     .operands = "HANDLE FILE",
     .summary = "Send a JSON value",
     .example = "echo '\"approve\"' | algal mailbox send \"$send\" -",
     .options = CLI_OPTIONS(key_options),
     .run = send_message},
    {.name = "receive",
     .operands = "HANDLE",
     .summary = "Take the oldest message",
     .example = "algal mailbox receive \"$receive\"",
     .options = CLI_OPTIONS(key_options),
     .run = receive_message},
    {.name = "revoke",
     .operands = "HANDLE",
     .summary = "Withdraw a handle for good",
     .example = "algal mailbox revoke \"$send\"",
     .run = revoke_handle},
    {.name = "post",
     .operands = "HANDLE FILE",
     .summary = "Queue an event or a timer, which becomes exactly one message",
     .details = "`algal process work` and `algal process schedule` deliver it once it is due.",
     .example = "echo '\"time is up\"' | algal mailbox post \"$send\" - --after 3600",
     .options = CLI_OPTIONS(post_options),
     .run = post},
    {.name = "event",
     .operands = "ID",
     .summary = "Show whether an event has been delivered",
     .example = "algal mailbox event \"$id\"",
     .run = show_event},
    {.name = "cancel",
     .operands = "ID",
     .summary = "Cancel an event; exit 1 if it is too late",
     .example = "algal mailbox cancel \"$id\"",
     .run = cancel_event},
    {},
};

const cli_command cli_command_mailbox = {
    .name = "mailbox",
    .summary = "Send messages, events and timers to processes",
    .subcommands = subcommands,
    .topic = CLI_DURABLE,
};
