/*
 * Expressions and steps. The words ask, wait, send, repeat, via, catch, yield and until are not reserved: each is a
 * keyword only where a name could not stand.
 */
#include "kernel/lang/parser.h"

constexpr size_t MAX_TERMS = 1024;
constexpr size_t MAX_NESTING = 16;
constexpr size_t MAX_BINDINGS = 24;
constexpr size_t MAX_LABELS = 16;
constexpr size_t MAX_ENTRIES = 64;

static const source_operator binary_operators[] = {
    {"||", "or", OPERANDS_BOOLEAN, 1}, {"&&", "and", OPERANDS_BOOLEAN, 2}, {"==", "eq", OPERANDS_ANY, 3},
    {"!=", "neq", OPERANDS_ANY, 3},    {"<", "lt", OPERANDS_ORDERED, 4},   {"<=", "lte", OPERANDS_ORDERED, 4},
    {">", "gt", OPERANDS_ORDERED, 4},  {">=", "gte", OPERANDS_ORDERED, 4}, {"+", "add", OPERANDS_ADDED, 5},
    {"-", "sub", OPERANDS_NUMBER, 5},  {"*", "mul", OPERANDS_NUMBER, 6},   {"/", "div", OPERANDS_NUMBER, 6},
    {"%", "mod", OPERANDS_NUMBER, 6},
};
static const source_operator logical_not = {"!", "not", OPERANDS_BOOLEAN, 7};
static const source_operator negation = {"-", "neg", OPERANDS_NUMBER, 7};

static const char several_values[] = "several values go in a record, as in `{ diff: diff, notes: notes }`";

static const term *parse_binary(parser *p, int precedence);
static const term *parse_step(parser *p);

static term *new_term(parser *p, term_form form, source_span span)
{
    parse_limit(p, ++p->terms, MAX_TERMS, span, "expressions in a file");
    term *made = NEW(p->pass->arena, term);
    made->form = form;
    made->effectful = form >= TERM_DECIDE;
    made->span = span;
    return made;
}

static void nest(parser *p)
{
    if (++p->nesting > MAX_NESTING)
        source_fail(p->pass, peek(p)->span, "give a part of it a name with `let`", "expressions nest at most %zu deep",
                    MAX_NESTING);
}

static const term *unnest(parser *p, const term *inner)
{
    p->nesting--;
    return inner;
}

/* An expression within another, whose operators bind at least as tightly as `precedence`. */
static const term *parse_operand(parser *p, int precedence)
{
    nest(p);
    return unnest(p, parse_binary(p, precedence));
}

static const term *parse_inner(parser *p)
{
    return parse_operand(p, 0);
}

static const term *parse_inner_step(parser *p)
{
    nest(p);
    return unnest(p, parse_step(p));
}

static void add_entry(parser *p, term_entries *entries, term_entry entry, size_t max, const char *things)
{
    if (entry.name.text.ptr && source_find_entry(*entries, entry.name.text))
        source_fail(p->pass, entry.name.span, nullptr, "`%.*s` stands twice among the %s", STR_ARG(entry.name.text),
                    things);
    PUSH(p->pass->arena, entries, entry);
    parse_limit(p, entries->count, max, entry.name.span, things);
}

/* block = { "let" NAME "=" step [";"] } KEYWORD step [";"] "}" */
const term *parse_block(parser *p, const char *keyword)
{
    /* Statements are no expression, and do not count as one. */
    term *block = NEW(p->pass->arena, term);
    *block = (term){TERM_BLOCK, true, .span = peek(p)->span};
    while (accept_token(p, "let")) {
        source_name name = parse_name(p, "a name");
        parse_limit(p, ++p->bindings, MAX_BINDINGS, name.span, "bindings in a file");
        parse_expect(p, "=", sees(p, ":") ? "a binding's type is inferred; leave it out" : nullptr);
        PUSH(p->pass->arena, &block->entries, {name, parse_step(p)});
        accept_token(p, ";");
    }
    if (!accept_token(p, keyword)) {
        algal_str words[] = {STR("let"), str_of(keyword), STR("catch"), STR("via")};
        const char *hint =
            sees(p, ",")
                ? several_values
                : str_format(p->pass->arena, "`let name = ...` names each step, and `%s ...` comes last", keyword).ptr;
        parse_fail_expected(
            p, str_format(p->pass->arena, "`let` or `%s`", keyword).ptr,
            source_suggest(p->pass->arena, token_text(p, peek(p)), (str_list){words, .count = COUNT_OF(words)}, hint));
    }
    block->first = parse_step(p);
    accept_token(p, ";");
    block->span = span_from(p, block->span.start);
    parse_expect(p, "}", sees(p, ",") ? several_values : nullptr);
    return block;
}

static const term *parse_inner_block(parser *p)
{
    nest(p);
    return unnest(p, parse_block(p, "yield"));
}

/* arm = "{" ( step "}" | block ) */
static const term *parse_arm(parser *p)
{
    parse_expect(p, "{", nullptr);
    if (sees(p, "let"))
        return parse_inner_block(p);
    const term *arm = parse_inner_step(p);
    parse_expect(p, "}", nullptr);
    return arm;
}

static void add_arm(parser *p, term *branch, source_name label, const term *arm)
{
    add_entry(p, &branch->entries, (term_entry){label, arm}, MAX_LABELS, "arms");
    branch->effectful |= arm->effectful;
}

/* "if" expr arm "else" ( arm | if ) */
static void parse_if(term *out, parser *p)
{
    out->first = parse_inner(p);
    add_arm(p, out, (source_name){STR("yes"), out->span}, parse_arm(p));
    parse_expect(p, "else", "`if` gives a value, so it needs both arms");
    add_arm(p, out, (source_name){STR("no"), out->span},
            sees(p, "if") ? parse_operand(p, negation.precedence) : parse_arm(p));
}

/* "match" expr "{" list(NAME "=>" ( step | "{" block )) "}" */
static void parse_match(term *out, parser *p)
{
    out->first = parse_inner(p);
    parse_expect(p, "{", nullptr);
    PARSE_LIST(p, "}")
    {
        source_name label = parse_name(p, "a label, without quotes");
        parse_expect(p, "=>", "an arm reads `label => value`");
        add_arm(p, out, label, sees(p, "{") && sees_at(p, 1, "let") ? parse_arm(p) : parse_inner_step(p));
    }
}

/* "[" list(expr) "]" */
static void parse_list(term *out, parser *p)
{
    PARSE_LIST(p, "]")
    {
        const term *item = parse_inner(p);
        add_entry(p, &out->entries, (term_entry){{.span = item->span}, item}, MAX_ENTRIES, "items in a list");
    }
}

/* "{" list((NAME | STRING) ":" expr) "}" */
static void parse_record(term *out, parser *p)
{
    PARSE_LIST(p, "}")
    {
        const token *key = peek(p);
        if (key->kind == TOKEN_RESERVED)
            parse_fail_expected(p, "a field's name", "that word is reserved; as a field's name it needs double quotes");
        source_name name = key->kind == TOKEN_STRING
                               ? (source_name){json_str(parse_string(p, "a field's name")), key->span}
                               : parse_name(p, "a field's name");
        parse_expect(p, ":", "a field reads `name: value`");
        add_entry(p, &out->entries, (term_entry){name, parse_inner(p)}, MAX_ENTRIES, "fields of a record");
    }
}

term_entries parse_labels(parser *p, bool described)
{
    term_entries labels = {};
    parse_expect(p, "choice", nullptr);
    parse_expect(p, "{", nullptr);
    if (sees(p, "}"))
        parse_fail_expected(p, "at least one label", nullptr);
    PARSE_LIST(p, "}")
    {
        source_name label = parse_name(p, "a label, without quotes");
        term *description = nullptr;
        if (described) {
            parse_expect(p, ":", "a model is told what each label means, as in `urgent: \"Needs an answer today\"`");
            description = NEW(p->pass->arena, term);
            description->literal = parse_string(p, "what the label means");
        }
        add_entry(p, &labels, (term_entry){label, description}, MAX_LABELS, "labels");
    }
    return labels;
}

/* "using" expr */
static const term *parse_using(parser *p)
{
    parse_expect(p, "using", "a step sees only what follows `using`; write `using {}` for nothing");
    return parse_inner(p);
}

/* question = STRING "using" expr */
static void parse_question(term *out, parser *p)
{
    out->literal = parse_string(p, "a question");
    if (sees(p, "+"))
        parse_fail_expected(p, "`using`", "a question is one fixed string; what varies goes after `using`");
    out->second = parse_using(p);
}

/* route = [ "via" STRING ] */
static const algal_json *parse_route(parser *p)
{
    return accept_token(p, "via") ? parse_string(p, "the name of a model or a coding agent") : nullptr;
}

/* "decide" question "as" "choice" "{" list(NAME ":" STRING) "}" route */
static void parse_decide(term *out, parser *p)
{
    parse_question(out, p);
    parse_expect(p, "as", "`decide` ends with its answers, as in `as choice { yes: \"It is\", no: \"It is not\" }`");
    out->entries = parse_labels(p, true);
    out->route = parse_route(p);
}

/* "ask" question [ "as" "choice" "{" list(NAME) "}" ] */
static void parse_ask(term *out, parser *p)
{
    parse_question(out, p);
    if (accept_token(p, "as")) {
        out->entries = parse_labels(p, false);
    } else {
        PUSH(p->pass->arena, &out->entries, {.name = {.text = STR("approve")}});
        PUSH(p->pass->arena, &out->entries, {.name = {.text = STR("deny")}});
    }
}

/* "generate" expr "using" expr route */
static void parse_generate(term *out, parser *p)
{
    out->first = parse_inner(p);
    out->second = parse_using(p);
    out->route = parse_route(p);
}

/* "call" NAME "using" expr */
static void parse_call(term *out, parser *p)
{
    out->name = parse_name(p, "the name of an import or a tool");
    out->second = parse_using(p);
}

/* "each" NAME "over" NAME "in" expr "using" expr "max_items" NUMBER */
static void parse_each(term *out, parser *p)
{
    const char *hint = "it reads `each child over parameter in items using { ... } max_items 8`";
    out->name = parse_name(p, "the name of an import");
    parse_expect(p, "over", hint);
    out->over = parse_name(p, "the parameter that takes each item");
    parse_expect(p, "in", hint);
    out->first = parse_inner(p);
    out->second = parse_using(p);
    parse_expect(p, "max_items", hint);
    out->limit = parse_integer(p, "max_items", 1, 64);
}

/* "wait" "on" NAME */
static void parse_wait(term *out, parser *p)
{
    p->next++;
    term *mailbox = new_term(p, TERM_NAME, peek(p)->span);
    mailbox->name = parse_name(p, "the parameter that holds the mailbox");
    out->first = mailbox;
}

/* "send" "to" NAME "using" expr */
static void parse_send(term *out, parser *p)
{
    parse_wait(out, p);
    out->second = parse_using(p);
}

/* "repeat" NAME "from" expr "max_rounds" NUMBER "{" block "until" expr */
static void parse_repeat(term *out, parser *p)
{
    const char *hint = "it reads `repeat name from first max_rounds 4 { yield next } until test`";
    out->name = parse_name(p, "a name");
    parse_expect(p, "from", hint);
    out->first = parse_inner(p);
    parse_expect(p, "max_rounds", hint);
    out->limit = parse_integer(p, "max_rounds", 1, 16);
    parse_expect(p, "{", hint);
    out->second = parse_inner_block(p);
    parse_expect(p, "until", hint);
    out->until = parse_inner(p);
}

/* The forms that their first token announces. For an unreserved word, `then` or `then_kind` must follow. */
static const struct {
    const char *first;
    term_form form;
    void (*parse)(term *out, parser *p);
    const char *then;
    token_kind then_kind;
} announced[] = {
    {"[", TERM_LIST, .parse = parse_list},
    {"{", TERM_RECORD, .parse = parse_record},
    {"if", TERM_IF, .parse = parse_if},
    {"match", TERM_MATCH, .parse = parse_match},
    {"decide", TERM_DECIDE, .parse = parse_decide},
    {"generate", TERM_GENERATE, .parse = parse_generate},
    {"call", TERM_CALL, .parse = parse_call},
    {"each", TERM_EACH, .parse = parse_each},
    {"ask", TERM_ASK, parse_ask, .then_kind = TOKEN_STRING},
    {"wait", TERM_WAIT, parse_wait, .then = "on"},
    {"send", TERM_SEND, parse_send, .then = "to"},
    {"repeat", TERM_REPEAT, parse_repeat, .then_kind = TOKEN_NAME},
};

/* Whether the token after a name is a word that continues an expression, as in `using repeat via "x"`. */
static bool continues_after_name(const parser *p)
{
    return !sees_at(p, 2, "from") &&
           (sees_at(p, 1, "via") || sees_at(p, 1, "catch") || sees_at(p, 1, "yield") || sees_at(p, 1, "max_rounds"));
}

static const term *parse_announced(parser *p)
{
    const token *first = peek(p);
    for (size_t i = 0; i < COUNT_OF(announced); i++) {
        if (p->pass->failed || *token_text(p, first).ptr != *announced[i].first || !sees(p, announced[i].first))
            continue;
        if (first->kind == TOKEN_NAME &&
            (announced[i].then ? !sees_at(p, 1, announced[i].then)
                               : peek_at(p, 1)->kind != announced[i].then_kind || continues_after_name(p)))
            break;
        term *made = new_term(p, announced[i].form, p->next++->span);
        announced[i].parse(made, p);
        made->span = span_from(p, first->span.start);
        return made;
    }
    return nullptr;
}

/* A name that is followed by what cannot follow one is usually a misspelt keyword, or a call from another language. */
static void explain_stray_name(parser *p, source_name name)
{
    algal_str keywords[] = {STR("generate"), STR("decide"), STR("ask")};
    const char *hint = nullptr;
    if (sees(p, "("))
        parse_fail_expected(p, "an operator",
                            "a program or a tool is called as `call name using { parameter: value }`");
    else if (sees(p, "["))
        parse_fail_expected(p, "an operator", "there is no indexing; `each` visits the items of a list");
    else if (peek(p)->kind == TOKEN_STRING)
        hint = source_suggest(p->pass->arena, name.text, (str_list){keywords, .count = COUNT_OF(keywords)}, nullptr);
    if (hint)
        source_fail(p->pass, name.span, hint, "unknown step %.*s", STR_ARG(name.text));
}

/* primary = STRING | NUMBER | "true" | "false" | "null" | NAME | "(" step ")" | one of the announced forms */
static const term *parse_primary(parser *p)
{
    const token *first = peek(p);
    if (accept_token(p, "(")) {
        const term *inner = parse_inner_step(p);
        parse_expect(p, ")", nullptr);
        return inner;
    }
    const term *compound = first->value || first->kind == TOKEN_END ? nullptr : parse_announced(p);
    if (compound)
        return compound;

    term *made = new_term(p, first->kind == TOKEN_NAME ? TERM_NAME : TERM_LITERAL, first->span);
    if (first->kind == TOKEN_NAME) {
        made->name = parse_name(p, "a name");
        explain_stray_name(p, made->name);
    } else if (first->value || sees(p, "true") || sees(p, "false") || sees(p, "null")) {
        made->literal = first->value ? first->value : sees(p, "null") ? JSON_NULL : algal_json_bool(sees(p, "true"));
        p->next++;
    } else {
        parse_fail_expected(p, "an expression",
                            sees(p, "return") ? "only the program returns; an arm is just its value" : nullptr);
    }
    return made;
}

/* postfix = primary { "." "probability" "(" expr ")" | "." NAME } */
static const term *parse_postfix(parser *p)
{
    const term *subject = parse_primary(p);
    while (accept_token(p, ".")) {
        term *access = new_term(p, TERM_FIELD, peek(p)->span);
        access->first = subject;
        if (peek(p)->kind == TOKEN_RESERVED)
            parse_fail_expected(p, "a field's name", "that word is reserved, so it cannot follow a dot");
        access->name = parse_name(p, "a field's name");
        if (str_is(access->name.text, "probability") && accept_token(p, "(")) {
            access->form = TERM_PROBABILITY;
            access->second = parse_inner(p);
            parse_expect(p, ")", nullptr);
        }
        access->span = span_from(p, subject->span.start);
        subject = access;
    }
    return subject;
}

/* unary = ( "!" | "-" ) unary | postfix */
static const term *parse_unary(parser *p)
{
    if (!sees(p, "!") && !sees(p, "-"))
        return parse_postfix(p);
    const source_operator *op = sees(p, "!") ? &logical_not : &negation;
    term *unary = new_term(p, TERM_UNARY, p->next++->span);
    unary->op = op;
    unary->first = parse_operand(p, op->precedence);
    unary->span.end = unary->first->span.end;
    return unary;
}

static const source_operator *peek_operator(const parser *p)
{
    algal_str text = token_text(p, peek(p));
    for (size_t i = 0; peek(p)->kind == TOKEN_SYMBOL && i < COUNT_OF(binary_operators); i++)
        if (*text.ptr == *binary_operators[i].symbol && str_is(text, binary_operators[i].symbol))
            return &binary_operators[i];
    return nullptr;
}

/* expr = unary { binop unary } */
static const term *parse_binary(parser *p, int precedence)
{
    const term *left = parse_unary(p);
    for (const source_operator *op; (op = peek_operator(p)) && op->precedence >= precedence;) {
        term *binary = new_term(p, TERM_BINARY, p->next++->span);
        binary->op = op;
        binary->first = left;
        binary->second = parse_operand(p, op->precedence + 1);
        binary->span = (source_span){left->span.start, binary->second->span.end};
        left = binary;
    }
    if (sees(p, "="))
        parse_fail_expected(p, "an operator", "`==` compares, and a new value needs a new name, with `let`");
    return left;
}

/* step = expr [ "catch" [ NAME ] arm ] */
static const term *parse_step(parser *p)
{
    const term *attempt = parse_binary(p, 0);
    if (!sees(p, "catch"))
        return attempt;
    term *guarded = new_term(p, TERM_CATCH, p->next++->span);
    guarded->first = attempt;
    if (!sees(p, "{"))
        guarded->name = parse_name(p, "a name for the failure, or `{`");
    guarded->second = parse_arm(p);
    guarded->span = span_from(p, attempt->span.start);
    return guarded;
}
