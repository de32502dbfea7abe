/* Splits a whole file into tokens. */
#include "kernel/base/text.h"
#include "kernel/lang/syntax.h"

constexpr size_t MAX_TOKENS = 8192;
constexpr size_t MAX_NAME_LENGTH = 40;

typedef struct lexer {
    source_pass *pass;
    algal_str text;
    uint32_t at;
} lexer;

/* NUL past the end. */
static char ahead(const lexer *lex, size_t distance)
{
    return lex->at + distance < lex->text.len ? lex->text.ptr[lex->at + distance] : '\0';
}

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool is_name_start(char c)
{
    return c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

/* ECMAScript's white space beyond ASCII. */
static bool is_wide_space(int32_t c)
{
    return c == 0xA0 || c == 0x1680 || (c >= 0x2000 && c <= 0x200A) || c == 0x2028 || c == 0x2029 || c == 0x202F ||
           c == 0x205F || c == 0x3000 || c == 0xFEFF;
}

static bool is_reserved(algal_str word)
{
    static const algal_str reserved[] = {
        STR_INIT("program"),   STR_INIT("budget"),    STR_INIT("let"),         STR_INIT("return"),
        STR_INIT("decide"),    STR_INIT("generate"),  STR_INIT("using"),       STR_INIT("as"),
        STR_INIT("choice"),    STR_INIT("match"),     STR_INIT("if"),          STR_INIT("else"),
        STR_INIT("true"),      STR_INIT("false"),     STR_INIT("null"),        STR_INIT("text"),
        STR_INIT("json"),      STR_INIT("import"),    STR_INIT("from"),        STR_INIT("call"),
        STR_INIT("each"),      STR_INIT("over"),      STR_INIT("in"),          STR_INIT("max_items"),
        STR_INIT("__proto__"), STR_INIT("prototype"), STR_INIT("constructor"),
    };
    for (size_t i = 0; i < COUNT_OF(reserved); i++)
        if (reserved[i].ptr[0] == word.ptr[0] && str_equal(reserved[i], word))
            return true;
    return false;
}

/* The offset just past the first `closer` at or after `from`, or 0. memchr is many times faster than memmem here. */
static uint32_t offset_past(algal_str text, size_t from, algal_str closer)
{
    const char *end = text.ptr + text.len;
    for (const char *at = text.ptr + from; (at = memchr(at, closer.ptr[0], (size_t)(end - at))); at++)
        if (str_starts_with((algal_str){at, (size_t)(end - at)}, closer))
            return (uint32_t)((size_t)(at - text.ptr) + closer.len);
    return 0;
}

static bool skip_comment(lexer *lex)
{
    bool is_block = ahead(lex, 1) == '*';
    if (!is_block && ahead(lex, 1) != '/')
        return false;
    uint32_t end = offset_past(lex->text, lex->at + 2, is_block ? STR("*/") : STR("\n"));
    if (is_block && !end)
        source_fail(lex->pass, (source_span){lex->at, lex->at + 2}, "end it with */", "this comment is never closed");
    lex->at = end ? end : (uint32_t)lex->text.len;
    return true;
}

static void skip_blanks(lexer *lex)
{
    for (;;) {
        char c = ahead(lex, 0);
        if (c == ' ' || (c >= '\t' && c <= '\r')) {
            lex->at++;
        } else if ((unsigned char)c >= 0x80) {
            algal_str rest = str_drop(lex->text, lex->at);
            if (!is_wide_space(text_next(&rest)))
                return;
            lex->at = (uint32_t)(rest.ptr - lex->text.ptr);
        } else if (c != '/' || !skip_comment(lex)) {
            return;
        }
    }
}

static token read_word(lexer *lex)
{
    uint32_t start = lex->at;
    while (is_name_start(ahead(lex, 0)) || is_digit(ahead(lex, 0)))
        lex->at++;
    source_span span = {start, lex->at};
    if (span.end - start > MAX_NAME_LENGTH)
        source_fail(lex->pass, span, nullptr, "a name has at most %zu characters", MAX_NAME_LENGTH);
    return (token){is_reserved(source_slice(lex->pass->file, span)) ? TOKEN_RESERVED : TOKEN_NAME, .span = span};
}

/* The literal that ends at the cursor, read as JSON. */
static token json_literal(lexer *lex, token_kind kind, uint32_t start, const char *problem, const char *hint)
{
    token literal = {kind, {start, lex->at}, JSON_NULL};
    SCOPED_ERROR(cause);
    const algal_json *value;
    if (json_parse_in_place(&value, lex->pass->arena, source_slice(lex->pass->file, literal.span), 1, &cause) ==
        ALGAL_OK)
        literal.value = value;
    else
        source_fail(lex->pass, literal.span, hint, "%s", problem);
    return literal;
}

static void skip_digits(lexer *lex)
{
    while (is_digit(ahead(lex, 0)))
        lex->at++;
}

static token read_number_token(lexer *lex)
{
    uint32_t start = lex->at;
    skip_digits(lex);
    if (ahead(lex, 0) == '.' && is_digit(ahead(lex, 1))) {
        lex->at++;
        skip_digits(lex);
    }
    uint32_t to_exponent = ahead(lex, 1) == '+' || ahead(lex, 1) == '-' ? 2 : 1;
    if ((ahead(lex, 0) == 'e' || ahead(lex, 0) == 'E') && is_digit(ahead(lex, to_exponent))) {
        lex->at += to_exponent;
        skip_digits(lex);
    }
    bool leading_zero = lex->text.ptr[start] == '0' && lex->at > start + 1 && is_digit(lex->text.ptr[start + 1]);
    return json_literal(lex, TOKEN_NUMBER, start,
                        leading_zero ? "a number cannot start with an extra 0" : "this number is too large", nullptr);
}

static token read_string(lexer *lex)
{
    uint32_t start = lex->at++;
    while (lex->at < lex->text.len && ahead(lex, 0) != '"' && ahead(lex, 0) != '\n')
        lex->at += ahead(lex, 0) == '\\' && (ahead(lex, 1) == '"' || ahead(lex, 1) == '\\') ? 2 : 1;
    if (ahead(lex, 0) != '"') {
        source_fail(lex->pass, (source_span){start, lex->at}, "write \\n for a line break, or join strings with +",
                    "this string is not closed on its line");
        return (token){};
    }
    lex->at++;
    return json_literal(lex, TOKEN_STRING, start, "this string holds a bad escape or a raw control character",
                        "strings are written as in JSON: \\\\ is a backslash, \\t a tab and \\u00e9 a character");
}

static const char *hint_for_character(int32_t c)
{
    if (c == '\'' || c == '`' || (c >= 0x2018 && c <= 0x201F))
        return "a string stands in straight double quotes, \"like this\"";
    if (c == '#')
        return "a comment starts with //";
    if (c == '&' || c == '|')
        return "the logical operators are && and ||";
    if (c == '?')
        return "a conditional is written `if test { this } else { that }`";
    if (c == 0)
        return "the file may be in UTF-16; save it as UTF-8";
    return c > 0x7F ? "outside strings and comments, only ASCII may stand" : nullptr;
}

static token read_symbol(lexer *lex)
{
    static const char pairs[][2] = {{'-', '>'}, {'=', '>'}, {'=', '='}, {'!', '='},
                                    {'<', '='}, {'>', '='}, {'&', '&'}, {'|', '|'}};
    uint32_t start = lex->at;
    char first = ahead(lex, 0);
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        if (first == pairs[i][0] && ahead(lex, 1) == pairs[i][1])
            return (token){TOKEN_SYMBOL, .span = {start, lex->at += 2}};
    if (first && strchr("(){}[],:;.=+-*/%!<>", first))
        return (token){TOKEN_SYMBOL, .span = {start, ++lex->at}};

    algal_str rest = str_drop(lex->text, start);
    int32_t c = text_next(&rest);
    source_span span = {start, (uint32_t)(rest.ptr - lex->text.ptr)};
    if (c > ' ' && c <= '~')
        source_fail(lex->pass, span, hint_for_character(c), "unexpected character %c", (char)c);
    else
        source_fail(lex->pass, span, hint_for_character(c), "unexpected character U+%04X", (unsigned)c);
    return (token){};
}

static token read_token(lexer *lex)
{
    char c = ahead(lex, 0);
    if (is_name_start(c))
        return read_word(lex);
    if (is_digit(c))
        return read_number_token(lex);
    return c == '"' ? read_string(lex) : read_symbol(lex);
}

token_list source_tokenise(source_pass *pass)
{
    lexer lex = {pass, .text = pass->file->text};
    token_list tokens = {};
    for (skip_blanks(&lex); lex.at < lex.text.len && !pass->failed; skip_blanks(&lex)) {
        token next = read_token(&lex);
        if (tokens.count == MAX_TOKENS)
            source_fail(pass, next.span, "move part of the program into a file of its own",
                        "a file has at most %zu tokens", MAX_TOKENS);
        PUSH(pass->arena, &tokens, next);
    }
    PUSH(pass->arena, &tokens, {TOKEN_END, .span = {lex.at, lex.at}});
    return tokens;
}
