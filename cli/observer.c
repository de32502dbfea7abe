#include "cli/observer.h"

#include "cli/output.h"
#include "kernel/base/text.h"
#include "kernel/os/system.h"

#include <stdlib.h>

typedef struct terminal {
    cli *app;
    bool shows_progress;
    bool line_is_open;
    pthread_mutex_t lock; /* commands may share one host among several runs at once */
} terminal;

static void close_line(terminal *self)
{
    if (self->line_is_open)
        fputc('\n', stderr);
    self->line_is_open = false;
}

static void note(terminal *self, cli_style style, algal_str path, algal_str text)
{
    close_line(self);
    cli_say(stderr, style, "%.*s%s%.*s\n", STR_ARG(path), path.len ? ": " : "", STR_ARG(text));
}

static void stream(terminal *self, algal_str text)
{
    cli_say(stderr, STYLE_DIM, "%.*s", STR_ARG(text));
    self->line_is_open = text.len ? !str_ends_with(text, STR("\n")) : self->line_is_open;
}

static void show_progress(terminal *self, const algal_event *event)
{
    SCOPED_ARENA(scratch);
    /* The terminal has echoed ^C, with no newline. */
    self->line_is_open |= event->kind == ALGAL_EVENT_EFFECT_END && !str_is(event->text, "gate") &&
                          algal_cancel_requested(self->app->cancel);
    if (event->kind == ALGAL_EVENT_EFFECT_START && !str_is(event->text, "gate"))
        note(self, STYLE_DIM, event->path, STR_JOIN(&scratch, event->text, STR(" …")));
    else if (event->kind == ALGAL_EVENT_TEXT)
        stream(self, event->text);
    else if (event->kind == ALGAL_EVENT_EFFECT_END)
        close_line(self);
    else if (event->kind == ALGAL_EVENT_UPDATE && json_str(JSON_GET(event->value, "title")).len)
        note(self, STYLE_DIM, event->path, json_str(JSON_GET(event->value, "title")));
}

/* A hint never reaches the receipt, so this is the only place where it can be told. */
static bool has_hint_to_tell(const algal_event *event)
{
    return event->kind == ALGAL_EVENT_CELL_END && event->error && event->error->hint.len;
}

static void notify(void *context, const algal_event *event)
{
    terminal *self = context;
    if (!self->shows_progress && event->kind != ALGAL_EVENT_NOTICE && !event->error)
        return;
    SCOPED_LOCK(&self->lock);
    SCOPED_ARENA(scratch);
    if (event->kind == ALGAL_EVENT_NOTICE)
        note(self, STYLE_WARN, event->path, event->text);
    else if (has_hint_to_tell(event))
        note(self, STYLE_WARN, event->path, algal_error_describe(&scratch, event->error));
    else if (self->shows_progress)
        show_progress(self, event);
}

static void show_question(const algal_question *question)
{
    SCOPED_ARENA(scratch);
    cli_say(stderr, STYLE_BOLD, "\n%.*s\n", STR_ARG(question->prompt));
    EACH_MEMBER (shown, question->subject) {
        const algal_json *value = shown->value;
        algal_str text = value->kind == ALGAL_JSON_STRING ? value->string : json_pretty(&scratch, value);
        cli_say(stderr, STYLE_DIM, "%.*s:%c", STR_ARG(shown->key), str_contains(text, STR("\n")) ? '\n' : ' ');
        cli_say(stderr, STYLE_PLAIN, "%s\n", text_printable(&scratch, text).ptr);
    }
    for (size_t i = 0; i < question->labels->count; i++)
        cli_say(stderr, STYLE_PLAIN, "  %zu) %.*s\n", i + 1, STR_ARG(json_str(question->labels->items[i])));
}

/* A label wins over a number, in case labels are numbers themselves. */
static bool find_answer(size_t *out, const algal_json *labels, algal_str typed)
{
    for (*out = 0; *out < labels->count; ++*out)
        if (json_is_str(labels->items[*out], typed))
            return true;
    char *end;
    *out = strtoul(typed.ptr, &end, 10) - 1;
    return !*end && *out < labels->count;
}

static algal_status ask(size_t *out, void *context, const algal_question *question, algal_error *err)
{
    terminal *self = context;
    SCOPED_LOCK(&self->lock);
    close_line(self);
    show_question(question);
    for (;;) {
        algal_str typed = cli_ask(self->app, question->permission ? "Your answer (Enter to refuse): "
                                                                  : "Your answer (Enter to leave it open): ");
        if (typed.len == 0 && question->permission)
            return FAIL(err, ALGAL_CAPABILITY_DENIED, "the request was refused");
        if (typed.len == 0)
            return FAIL(err, ALGAL_EFFECT_SUSPENDED, "the question was left open");
        if (find_answer(out, question->labels, typed))
            return ALGAL_OK;
        cli_say(stderr, STYLE_WARN, "Type one of the answers above, or its number.\n");
    }
}

algal_observer cli_observer(cli *app)
{
    terminal *self = NEW(app->arena, terminal);
    *self = (terminal){.app = app, .shows_progress = cli_notes_for_people(app), .lock = PTHREAD_MUTEX_INITIALIZER};
    return (algal_observer){notify, cli_can_ask() ? ask : nullptr, self};
}
