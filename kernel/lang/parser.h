/* The cursor that the two halves of the parser share. In their grammar, list(X) is [ X { "," X } [ "," ] ]. */
#pragma once

#include "kernel/lang/syntax.h"

typedef struct parser {
    source_pass *pass;
    const token *next;
    const token *end;
    size_t terms;
    size_t nesting;
    size_t bindings;
} parser;

/* Runs its statement for each item of a list whose opening symbol has been read, and then reads `closer`. */
#define PARSE_LIST(p, closer) for (bool first_item = true; parse_another((p), (closer), first_item); first_item = false)

/* The token that is `distance` ahead. After an error it is always the end. */
static inline const token *peek_at(const parser *p, size_t distance)
{
    return p->pass->failed || distance >= (size_t)(p->end - p->next) ? p->end : p->next + distance;
}

static inline const token *peek(const parser *p)
{
    return peek_at(p, 0);
}

static inline algal_str token_text(const parser *p, const token *which)
{
    return source_slice(p->pass->file, which->span);
}

static inline bool sees_at(const parser *p, size_t distance, const char *text)
{
    return str_is(token_text(p, peek_at(p, distance)), text);
}

static inline bool sees(const parser *p, const char *text)
{
    return sees_at(p, 0, text);
}

static inline bool accept_token(parser *p, const char *text)
{
    if (!sees(p, text))
        return false;
    p->next++;
    return true;
}

/* From `start` to the end of the last token read. */
static inline source_span span_from(const parser *p, uint32_t start)
{
    return (source_span){start, p->pass->failed ? start : p->next[-1].span.end};
}

/* Fails with "expected WANTED, found ..." at the next token. */
void parse_fail_expected(parser *p, const char *wanted, const char *hint);
void parse_expect(parser *p, const char *text, const char *hint);
/* `wanted` says what the name or string is for. */
source_name parse_name(parser *p, const char *wanted);
const algal_json *parse_string(parser *p, const char *wanted);
uint64_t parse_integer(parser *p, const char *what, uint64_t min, uint64_t max);
bool parse_another(parser *p, const char *closer, bool first);
/* Fails at `span` if `count` things are more than `max`. */
void parse_limit(parser *p, size_t count, size_t max, source_span span, const char *things);

/* `keyword` is what stands before the value. */
const term *parse_block(parser *p, const char *keyword);
/* `choice { list(NAME) }`, with a description after each label if `described`. */
term_entries parse_labels(parser *p, bool described);
