/* The outline of a file: imports, tools, the signature and the budget. */
#include "kernel/lang/parser.h"

constexpr size_t MAX_IMPORTS = 16;
constexpr size_t MAX_TOOLS = 16;
constexpr size_t MAX_PARAMETERS = 16;

const run_budgets source_default_budgets = {
    .max_steps = 256,
    .max_work = 1'000'000,
    .max_context_bytes = 65'536,
    .max_output_bytes = 65'536,
    .max_depth = 4,
};

typedef enum type_place : uint8_t { IN_RESULT, IN_PARAMETER, IN_TOOL_INPUT, IN_TOOL_OUTPUT } type_place;

/* type = "text" | "json" | "inbox" | "outbox" | "choice" "{" list(NAME) "}" */
static source_type parse_type(parser *p, type_place place)
{
    bool is_input = place == IN_PARAMETER || place == IN_TOOL_INPUT;
    if (accept_token(p, "text"))
        return (source_type){.kind = TYPE_TEXT};
    if (is_input && accept_token(p, "inbox"))
        return (source_type){.kind = TYPE_INBOX};
    if (is_input && accept_token(p, "outbox"))
        return (source_type){.kind = TYPE_OUTBOX};
    if (place >= IN_TOOL_INPUT && sees(p, "choice"))
        return (source_type){TYPE_CHOICE, true, .labels = source_entry_names(p->pass->arena, parse_labels(p, false))};
    if (!accept_token(p, "json"))
        parse_fail_expected(p, "a type", "a string is `text`; a number, a boolean, a list or a record is `json`");
    return (source_type){.kind = TYPE_JSON};
}

static void check_port(parser *p, typed_names earlier, const typed_name *added)
{
    if (!str_is_id(added->port))
        source_fail(p->pass, added->span, "a port's name is a lower-case letter, then letters, digits and hyphens",
                    "`%.*s` cannot name a port", STR_ARG(added->port));
    EACH (other, earlier)
        if (str_equal(other->port, added->port) || str_equal(other->name, added->name))
            source_fail(p->pass, added->span, "case is ignored here, since the names become those of ports",
                        "`%.*s` is declared twice", STR_ARG(added->name));
}

/* ports = list(NAME ":" type [ "as" STRING ]), where only a tool's port may be renamed */
static typed_names parse_ports(parser *p, const char *closer, type_place place)
{
    typed_names ports = {};
    PARSE_LIST(p, closer)
    {
        source_name name = parse_name(p, place == IN_PARAMETER ? "a parameter's name" : "a port's name");
        parse_expect(p, ":", "a name is followed by its type, as in `topic: text`");
        typed_name port = {name.text, parse_type(p, place), source_kebab(p->pass->arena, name.text), name.span};
        if (place != IN_PARAMETER && accept_token(p, "as"))
            port.port = json_str(parse_string(p, "the tool's name for the port"));
        check_port(p, ports, &port);
        PUSH(p->pass->arena, &ports, port);
        parse_limit(p, ports.count, MAX_PARAMETERS, name.span, place == IN_TOOL_OUTPUT ? "outputs" : "parameters");
    }
    return ports;
}

/* import = "import" NAME "from" STRING [";"] */
static import_syntax parse_import(parser *p)
{
    uint32_t start = p->next++->span.start;
    import_syntax import = {.alias = parse_name(p, "a name for the imported program")};
    parse_expect(p, "from", "an import reads `import name from \"./name.algal\"`");
    import.path = json_str(parse_string(p, "a path"));
    accept_token(p, ";");
    import.span = span_from(p, start);
    return import;
}

/* tool = "tool" NAME "(" ports ")" "->" "{" ports "}" "from" STRING [";"] */
static tool_syntax parse_tool(parser *p)
{
    const char *hint = "a tool is declared as `tool lookup(id: text) -> { status: text } from \"orders.lookup.v1\"`";
    uint32_t start = p->next++->span.start;
    tool_syntax tool = {.alias = parse_name(p, "a name for the tool")};
    parse_expect(p, "(", hint);
    tool.inputs = parse_ports(p, ")", IN_TOOL_INPUT);
    parse_expect(p, "->", hint);
    parse_expect(p, "{", hint);
    if (sees(p, "}"))
        parse_fail_expected(p, "at least one output", hint);
    tool.outputs = parse_ports(p, "}", IN_TOOL_OUTPUT);
    parse_expect(p, "from", hint);
    tool.tool = json_str(parse_string(p, "the host's name for the tool"));
    accept_token(p, ";");
    tool.span = span_from(p, start);
    return tool;
}

/* budget = "budget" "{" list(NAME ":" NUMBER) "}" */
static run_budgets parse_budget(parser *p)
{
    run_budgets budgets = source_default_budgets;
    struct {
        const char *name;
        uint64_t *value;
        uint64_t min;
        uint64_t max;
        bool given;
    } keys[] = {
        {"max_agent_calls", &budgets.max_agent_calls, 0, .max = 64},
        {"max_steps", &budgets.max_steps, 1, .max = 1024},
        {"max_work", &budgets.max_work, 1, .max = 100'000'000},
        {"max_context_bytes", &budgets.max_context_bytes, 1, .max = VALUE_MAX_BYTES},
        {"max_output_bytes", &budgets.max_output_bytes, 1, .max = VALUE_MAX_BYTES},
        {"max_depth", &budgets.max_depth, 0, .max = 8},
    };
    algal_str names[COUNT_OF(keys)];
    const char *hint = "a program starts with its limits, as in `budget { max_agent_calls: 1 }`";
    uint32_t start = peek(p)->span.start;
    parse_expect(p, "budget", hint);
    parse_expect(p, "{", hint);
    PARSE_LIST(p, "}")
    {
        source_name name = parse_name(p, "the name of a budget");
        size_t i = 0;
        while (i < COUNT_OF(keys) && !str_equal(name.text, names[i] = str_of(keys[i].name)))
            i++;
        if (i == COUNT_OF(keys)) {
            const char *all =
                "there are max_agent_calls, max_steps, max_work, max_context_bytes, max_output_bytes and max_depth";
            source_fail(p->pass, name.span,
                        source_suggest(p->pass->arena, name.text, (str_list){names, .count = i}, all),
                        "unknown budget %.*s", STR_ARG(name.text));
            break;
        }
        if (keys[i].given)
            source_fail(p->pass, name.span, nullptr, "%s is given twice", keys[i].name);
        keys[i].given = true;
        parse_expect(p, ":", hint);
        *keys[i].value = parse_integer(p, keys[i].name, keys[i].min, keys[i].max);
    }
    if (!keys[0].given)
        source_fail(p->pass, span_from(p, start), hint, "the budget must give max_agent_calls");
    return budgets;
}

static void check_program_name(parser *p, source_name name)
{
    bool ok = name.text.len && name.text.ptr[0] != '_';
    for (size_t i = 0; i < name.text.len; i++)
        ok &= name.text.ptr[i] < 'A' || name.text.ptr[i] > 'Z';
    if (!ok)
        source_fail(p->pass, name.span, "write it like `review_diff`",
                    "a program's name is in lower case, and starts with a letter");
}

/* program = "program" NAME "(" ports ")" "->" type "{" budget { binding } "return" step [";"] "}" */
static void parse_program(program_syntax *out, parser *p)
{
    const char *hint = "a program starts like `program greet(name: text) -> text {`";
    uint32_t start = peek(p)->span.start;
    parse_expect(p, "program",
                 sees(p, "{") ? "this looks like a JSON manifest, whose name should end in .algal.json" : hint);
    out->name = parse_name(p, "the program's name");
    check_program_name(p, out->name);
    parse_expect(p, "(", hint);
    out->parameters = parse_ports(p, ")", IN_PARAMETER);
    parse_expect(p, "->", hint);
    out->result = parse_type(p, IN_RESULT);
    parse_expect(p, "{", hint);
    out->budgets = parse_budget(p);
    out->body = parse_block(p, "return");
    out->span = span_from(p, start);
}

/* file = { import | tool } program */
program_syntax *source_parse(source_pass *pass)
{
    program_syntax *syntax = NEW(pass->arena, program_syntax);
    syntax->tokens = source_tokenise(pass);
    parser p = {pass, syntax->tokens.items, .end = &syntax->tokens.items[syntax->tokens.count - 1]};
    while (sees(&p, "import") || sees(&p, "tool")) {
        uint32_t start = peek(&p)->span.start;
        if (sees(&p, "import"))
            PUSH(pass->arena, &syntax->imports, parse_import(&p));
        else
            PUSH(pass->arena, &syntax->tools, parse_tool(&p));
        parse_limit(&p, syntax->imports.count, MAX_IMPORTS, span_from(&p, start), "imports");
        parse_limit(&p, syntax->tools.count, MAX_TOOLS, span_from(&p, start), "tools");
    }
    parse_program(syntax, &p);
    if (peek(&p)->kind != TOKEN_END)
        parse_fail_expected(&p, "the end of the file", "a file holds one program, after its imports and tools");
    return syntax;
}
