/* The static types, and the ports that carry them. */
#include "kernel/lang/lower.h"

static const struct {
    const char *name;
    const char *schema_type;
    const char *capability;
} kinds[] = {
    [TYPE_JSON] = {.name = "json"},
    [TYPE_TEXT] = {.name = "text"},
    [TYPE_NUMBER] = {"a number", .schema_type = "number"},
    [TYPE_BOOLEAN] = {"a boolean", .schema_type = "boolean"},
    [TYPE_NULL] = {"null", .schema_type = "null"},
    [TYPE_LIST] = {"a list", .schema_type = "array"},
    [TYPE_RECORD] = {"a record", .schema_type = "object"},
    [TYPE_CHOICE] = {.name = "a choice"},
    [TYPE_DECISION] = {"a decision", .schema_type = "object"},
    [TYPE_INBOX] = {"an inbox", .capability = "mailbox-receive"},
    [TYPE_OUTBOX] = {"an outbox", .capability = "mailbox-send"},
};

const char *type_name(source_type type)
{
    return kinds[type.kind].name;
}

bool type_is_textual(source_type type)
{
    return type.kind == TYPE_TEXT || type.kind == TYPE_CHOICE;
}

const char *type_capability(source_type type)
{
    return kinds[type.kind].capability;
}

bool type_is_mailbox(source_type type)
{
    return type_capability(type);
}

static const char *hint_for_mismatch(source_type type, type_kind wanted)
{
    if (type.kind == TYPE_DECISION)
        return "a decision has `.value`, `.confidence` and `.probability(label)`";
    if (type.kind == TYPE_CHOICE && wanted == TYPE_BOOLEAN)
        return "compare it with one of its labels, or use `match`";
    if (type_is_textual(type) && wanted == TYPE_NUMBER)
        return "`+` joins only text with text; to show a step several values, put them in a record";
    return nullptr;
}

void type_need(lowering *lower, const term *at, source_type type, type_kind wanted, const char *purpose)
{
    if (type.kind != wanted && type.kind != TYPE_JSON && !(wanted == TYPE_TEXT && type_is_textual(type)))
        LOWER_FAIL(lower, at->span, hint_for_mismatch(type, wanted), "%s needs %s, but this is %s", purpose,
                   kinds[wanted].name, type_name(type));
}

void type_need_label(lowering *lower, source_span span, source_type choice, algal_str label)
{
    if (json_has_string(choice.labels, label))
        return;
    str_list labels = {};
    EACH_ITEM (each, choice.labels)
        PUSH(lower->arena, &labels, (*each)->string);
    algal_str all =
        STR_JOIN(lower->arena, STR("the labels are "), str_join(lower->arena, labels.items, labels.count, STR(", ")));
    LOWER_FAIL(lower, span, source_suggest(lower->arena, label, labels, all.ptr), "unknown label %.*s", STR_ARG(label));
}

static bool same_labels(source_type a, source_type b)
{
    EACH_ITEM (label, a.labels)
        if (!json_has_string(b.labels, (*label)->string))
            return false;
    return json_count(a.labels) == json_count(b.labels);
}

/* Adds the texts that a value can be. False if they are not known. */
static bool add_possible(json_items *texts, algal_arena *arena, source_type type)
{
    const algal_json *own = type.literal.ptr ? JSON_ARRAY(arena, JSON(arena, type.literal)) : type.labels;
    EACH_ITEM (text, own)
        if (!json_has_string(json_array_of(arena, *texts), (*text)->string))
            PUSH(arena, texts, *text);
    return own;
}

/* An answer that may come from a fallback or another arm is still compared only with what it can be. */
static source_type join_texts(algal_arena *arena, source_type a, source_type b)
{
    json_items texts = {};
    if ((a.checks_labels || b.checks_labels) && add_possible(&texts, arena, a) && add_possible(&texts, arena, b))
        return (source_type){TYPE_TEXT, .checks_labels = true, .labels = json_array_of(arena, texts)};
    return (source_type){.kind = TYPE_TEXT};
}

source_type type_join(lowering *lower, const term *branch, source_type a, source_type b)
{
    if (type_is_textual(a) != type_is_textual(b))
        LOWER_FAIL(lower, branch->span,
                   "all must give text, or none; text can stand in a record, as in `{ note: ... }`",
                   "one arm gives %s and another gives %s", type_name(a), type_name(b));
    if (type_is_textual(a))
        return join_texts(lower->arena, a, b);
    if (a.kind != b.kind || a.kind == TYPE_RECORD)
        return (source_type){.kind = TYPE_JSON};
    if (a.kind == TYPE_DECISION && !(branch->effectful && same_labels(a, b)))
        return (source_type){.kind = TYPE_JSON};
    return a;
}

source_type type_of_record(typed_names fields)
{
    return (source_type){TYPE_RECORD, .fields = {fields.items, fields.count}};
}

const algal_json *type_port(algal_arena *arena, source_type type)
{
    if (type_is_mailbox(type))
        return JSON_OBJECT(arena, MEMBER("capability", kinds[type.kind].capability), MEMBER("type", "cap"));
    if (type.kind == TYPE_CHOICE)
        return JSON_OBJECT(arena, MEMBER("labels", type.labels), MEMBER("type", "choice"));
    return JSON_OBJECT(arena, MEMBER("type", type.kind == TYPE_TEXT ? "text" : "json"));
}

const algal_json *type_output(algal_arena *arena, source_type type)
{
    if (type.kind == TYPE_TEXT)
        return JSON_OBJECT(arena, MEMBER("kind", "text"));
    if (type.kind == TYPE_CHOICE)
        return JSON_OBJECT(arena, MEMBER("kind", "choice"), MEMBER("labels", type.labels));
    return JSON_OBJECT(arena, MEMBER("kind", "json"),
                       MEMBER("schema", JSON_OBJECT(arena, MEMBER("type", kinds[type.kind].schema_type))));
}
