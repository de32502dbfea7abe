#include "cli/chat/questions.h"

#include "acp/client/policy.h"
#include "cli/output.h"

/* Whether `word` is short for an option of that kind. */
static bool stands_for(algal_str word, algal_str kind)
{
    if (str_is(word, "y") || str_is(word, "yes"))
        return str_is(kind, "allow_once");
    if (str_is(word, "n") || str_is(word, "no"))
        return str_is(kind, "reject_once");
    return (str_is(word, "a") || str_is(word, "always")) && str_is(kind, "allow_always");
}

/* By number, id or kind. "Yes" chooses nothing where several options would fit it. */
static const algal_json *find_option(algal_arena *arena, const algal_json *options, algal_str word)
{
    json_items fitting = {};
    for (size_t i = 0; i < json_count(options); i++) {
        const algal_json *option = json_item(options, i);
        if (str_equal(word, str_format(arena, "%zu", i + 1)) || json_is_str(JSON_GET(option, "optionId"), word))
            return option;
        if (stands_for(word, json_str(JSON_GET(option, "kind"))))
            PUSH(arena, &fitting, option);
    }
    return fitting.count == 1 || (fitting.count > 1 && word.ptr[0] == 'n') ? fitting.items[0] : nullptr;
}

/* The last refusal, which for a gate is the one that leaves the run waiting. */
static const algal_json *safest_option(const algal_json *options)
{
    const algal_json *safest = nullptr;
    EACH_ITEM (option, options) {
        if (json_is_str(JSON_GET(*option, "kind"), STR("reject_once")))
            safest = *option;
    }
    return safest;
}

chat_answer ask_permission(algal_arena *arena, chat_input *input, const algal_json *params)
{
    const algal_json *options = JSON_GET(params, "options");
    for (size_t i = 0; i < json_count(options); i++) {
        cli_say(stdout, STYLE_WARN, "  %zu ", i + 1);
        cli_say(stdout, STYLE_PLAIN, "%.*s\n", STR_ARG(json_str(JSON_GET(json_item(options, i), "name"))));
    }
    fflush(stdout);

    const algal_json *chosen = nullptr;
    algal_str line;
    input_event event;
    do {
        event = input_read_answer(&line, arena, input, "  Choose: ");
        chosen = event == INPUT_LINE ? find_option(arena, options, str_trim(line)) : nullptr;
    } while (!chosen && event == INPUT_LINE && input_is_terminal(input));

    if (!input_is_terminal(input)) {
        if (!chosen && event == INPUT_LINE)
            input_put_back(input, line);
        chosen = chosen ? chosen : safest_option(options);
        cli_say(stdout, STYLE_PLAIN, "  Chose: %.*s\n", STR_ARG(json_str(JSON_GET(chosen, "name"))));
    }
    return (chat_answer){policy_outcome(arena, chosen), !chosen};
}

/* A field that is not text is typed as JSON. */
static const algal_json *field_value(algal_arena *arena, const algal_json *field, algal_str line)
{
    SCOPED_ERROR(not_json);
    const algal_json *value;
    bool is_text = json_is_str(JSON_GET(field, "type"), STR("string"));
    return !is_text && algal_json_parse(&value, arena, line, &not_json) == ALGAL_OK ? value : JSON(arena, line);
}

chat_answer ask_form(algal_arena *arena, chat_input *input, const algal_json *params)
{
    cli_say(stdout, STYLE_BOLD, "%.*s\n", STR_ARG(json_str(JSON_GET(params, "message"))));
    json_members values = {};
    EACH_MEMBER (field, JSON_GET(JSON_GET(params, "requestedSchema"), "properties")) {
        const algal_json *choices = JSON_GET(field->value, "enum");
        cli_say(stdout, STYLE_PLAIN, "  %.*s %.*s\n", STR_ARG(field->key),
                STR_ARG(choices ? algal_json_text(arena, choices) : json_str(JSON_GET(field->value, "description"))));
        algal_str line;
        if (input_read_answer(&line, arena, input, "  › ") != INPUT_LINE)
            return (chat_answer){JSON_OBJECT(arena, MEMBER("action", "cancel")), true};
        if (line.len > 0)
            PUSH(arena, &values, (algal_member){field->key, field_value(arena, field->value, line)});
    }
    return (chat_answer){
        .result = JSON_OBJECT(arena, MEMBER("action", "accept"), MEMBER("content", json_object_of(arena, values)))};
}
