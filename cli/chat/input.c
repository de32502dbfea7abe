#include "cli/chat/input.h"

#include "adapters/dynamic.h"
#include "kernel/base/text.h"

#include <errno.h>
#include <histedit.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <termios.h>
#include <unistd.h>
#include <wchar.h>

constexpr int HISTORY_LINES = 1000;
constexpr size_t READ_BYTES = 4096;
constexpr size_t LINE_MAX_BYTES = 16 * 1024 * 1024;

/* A terminal brackets what is pasted, once asked to, so that a newline within it does not send the prompt. */
#define PASTE_ON "\033[?2004h"
#define PASTE_OFF "\033[?2004l"
#define PASTE_START "\033[200~"
#define PASTE_END "\033[201~"

// clang-format off
#define EDIT_FUNCTIONS(X)                                                                                              \
    X(el_init) X(el_end) X(el_set) X(el_wset) X(el_get) X(el_gets) X(el_line) X(el_insertstr) X(el_resize)             \
    X(history_init) X(history) X(history_end)
// clang-format on

DYNAMIC_LIBRARY(edit, EDIT_FUNCTIONS, .file = "libedit.so.2", .package = "libedit2");

struct chat_input {
    command_source *commands;
    void *context;
    EditLine *editor; /* nullptr when reading a pipe */
    History *history;
    const char *label;
    buffer unread;
    bool pasting;
    bool interrupted;
};

/* ---- Signals ---- */

static int signal_fd = -1;
static _Atomic bool terminated;

static void on_signal(int number)
{
    int saved = errno;
    if (number != SIGINT)
        terminated = true;
    eventfd_write(signal_fd, 1); // NOLINT(bugprone-signal-handler,cert-sig30-c): it is only a write(2)
    errno = saved;
}

int input_signal_fd(void)
{
    return signal_fd;
}

bool input_take_signal(void)
{
    eventfd_t count;
    return eventfd_read(signal_fd, &count) == 0;
}

bool input_was_terminated(void)
{
    return terminated;
}

/* ---- Bytes ---- */

/* Gives false at the end of the input, and on a signal. */
static bool read_more(chat_input *input)
{
    struct pollfd watched[] = {{STDIN_FILENO, POLLIN, 0}, {signal_fd, POLLIN, 0}};
    while (!terminated && !input->interrupted) {
        bool readable = poll(watched, COUNT_OF(watched), -1) > 0 && watched[0].revents;
        input->interrupted = input_take_signal();
        if (readable && !input->interrupted) {
            ssize_t len = read(STDIN_FILENO, buffer_reserve(&input->unread, READ_BYTES), READ_BYTES);
            input->unread.len += len > 0 ? (size_t)len : 0;
            return len > 0;
        }
    }
    return false;
}

static input_event no_line(const chat_input *input)
{
    return input->interrupted && !terminated && input->editor ? INPUT_INTERRUPT : INPUT_END;
}

static input_event read_piped(algal_str *out, algal_arena *arena, chat_input *input)
{
    size_t end = 0;
    while (end < LINE_MAX_BYTES && (end < input->unread.len || read_more(input)) && input->unread.ptr[end] != '\n')
        end++;
    if (input->unread.len == 0 || input->interrupted || terminated)
        return no_line(input);
    *out = str_copy(arena, (algal_str){input->unread.ptr, end});
    str_strip_prefix(out, STR("\xEF\xBB\xBF"));
    str_strip_suffix(out, STR("\r"));
    buffer_consume(&input->unread, end < input->unread.len ? end + 1 : end);
    return INPUT_LINE;
}

void input_put_back(chat_input *input, algal_str line)
{
    SCOPED_ARENA(arena);
    algal_str all = STR_JOIN(&arena, line, STR("\n"), buffer_str(&input->unread));
    input->unread.len = 0;
    buffer_add(&input->unread, all);
}

/* ---- The line editor ---- */

static chat_input *input_of(EditLine *editor)
{
    void *input = nullptr;
    edit.el_get(editor, EL_CLIENTDATA, &input);
    return input;
}

static char *label_of(EditLine *editor)
{
    return (char *)input_of(editor)->label;
}

static bool is_incomplete(algal_str bytes)
{
    bool in_marker = bytes.len > 2 && bytes.len < strlen(PASTE_END) &&
                     (str_starts_with(STR(PASTE_START), bytes) || str_starts_with(STR(PASTE_END), bytes));
    return in_marker || (bytes.len < 4 && text_valid_prefix(bytes) == 0);
}

static int next_character(EditLine *editor, wchar_t *out)
{
    chat_input *input = input_of(editor);
    while (true) {
        algal_str rest = buffer_str(&input->unread);
        if (is_incomplete(rest)) {
            if (!read_more(input))
                return 0;
            continue;
        }
        bool starts = str_strip_prefix(&rest, STR(PASTE_START));
        bool is_marker = starts || str_strip_prefix(&rest, STR(PASTE_END));
        if (is_marker)
            input->pasting = starts;
        else
            *out = text_next(&rest);
        buffer_consume(&input->unread, input->unread.len - rest.len);
        if (!is_marker)
            return 1;
    }
}

/* Extends a `/name` as far as all the commands that it could be agree. */
static unsigned char complete(EditLine *editor, [[maybe_unused]] int key)
{
    const chat_input *input = input_of(editor);
    const LineInfo *line = edit.el_line(editor);
    algal_str typed = {line->buffer, (size_t)(line->cursor - line->buffer)};
    if (input->pasting || !str_strip_prefix(&typed, STR("/")))
        return edit.el_insertstr(editor, "\t") == 0 ? CC_REFRESH : CC_ERROR;

    SCOPED_ARENA(arena);
    algal_str common = {};
    str_list names = input->commands(input->context);
    EACH (name, names) {
        algal_str candidate = STR_JOIN(&arena, *name, STR(" "));
        if (!str_starts_with(candidate, typed))
            continue;
        common = common.ptr ? common : candidate;
        while (!str_starts_with(candidate, common))
            common.len--;
    }
    return edit.el_insertstr(editor, str_cstr(&arena, str_drop(common, typed.len))) == 0 ? CC_REFRESH : CC_ERROR;
}

static input_event read_edited(algal_str *out, algal_arena *arena, chat_input *input, const char *label)
{
    input->label = label;
    edit.el_resize(input->editor);
    int len = 0;
    const char *line = edit.el_gets(input->editor, &len);
    if (!line || len <= 0 || input->interrupted || terminated) {
        putchar('\n');
        return no_line(input);
    }
    *out = str_copy(arena, str_of(line));
    str_strip_suffix(out, STR("\n"));
    return INPUT_LINE;
}

input_event input_read_prompt(algal_str *out, algal_arena *arena, chat_input *input)
{
    input->interrupted = input->pasting = false;
    if (!input->editor)
        return read_piped(out, arena, input);

    fputs(PASTE_ON, stdout);
    buffer text = {.arena = arena};
    algal_str line;
    input_event event;
    while ((event = read_edited(&line, arena, input, text.len ? "  " : "› ")) == INPUT_LINE) {
        bool goes_on = input->pasting || str_strip_suffix(&line, STR("\\"));
        buffer_add(&text, line);
        if (!goes_on)
            break;
        buffer_add_char(&text, '\n');
    }
    fputs(PASTE_OFF, stdout);
    *out = buffer_str(&text);
    if (event == INPUT_LINE && str_trim(*out).len > 0)
        edit.history(input->history, &(HistEvent){}, H_ENTER, out->ptr);
    return event;
}

input_event input_read_answer(algal_str *out, algal_arena *arena, chat_input *input, const char *label)
{
    input->interrupted = false;
    if (!input->editor)
        return read_piped(out, arena, input);
    tcflush(STDIN_FILENO, TCIFLUSH);
    input->unread.len = 0;
    return read_edited(out, arena, input, label);
}

bool input_is_terminal(const chat_input *input)
{
    return input->editor;
}

static void close_editor(void *resource)
{
    chat_input *input = resource;
    edit.el_end(input->editor);
    edit.history_end(input->history);
}

static algal_status open_editor(chat_input *input, algal_arena *arena, algal_error *err)
{
    TRY(dynamic_load(&edit_library, err));
    /* All that ALGAL reads and prints is UTF-8, and in any other locale libedit drops what is not ASCII. */
    setlocale(LC_CTYPE, "C.UTF-8");
    input->editor = edit.el_init("algal", stdin, stdout, stderr);
    input->history = edit.history_init();
    if (!input->editor || !input->history)
        return FAIL(err, ALGAL_IO_FAILED, "cannot set up the terminal");
    arena_defer(arena, close_editor, input);
    edit.history(input->history, &(HistEvent){}, H_SETSIZE, HISTORY_LINES);
    edit.el_set(input->editor, EL_CLIENTDATA, input);
    edit.el_set(input->editor, EL_EDITOR, "emacs");
    edit.el_set(input->editor, EL_PROMPT, label_of);
    edit.el_set(input->editor, EL_HIST, edit.history, input->history);
    edit.el_wset(input->editor, EL_GETCFN, next_character);
    edit.el_wset(input->editor, EL_ADDFN, L"complete", L"Complete a command", complete);
    edit.el_set(input->editor, EL_BIND, "^I", "complete", nullptr);
    edit.el_set(input->editor, EL_BIND, "^W", "ed-delete-prev-word", nullptr);
    edit.el_set(input->editor, EL_BIND, "\\e[3~", "ed-delete-next-char", nullptr);
    return ALGAL_OK;
}

algal_status input_open(chat_input **out, algal_arena *arena, command_source *commands, void *context, algal_error *err)
{
    signal_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (signal_fd < 0)
        return FAIL_ERRNO(err, "cannot watch for signals");
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
    sigaction(SIGINT, &action, nullptr);
    sigaction(SIGTERM, &action, nullptr);
    sigaction(SIGHUP, &action, nullptr);

    *out = NEW(arena, chat_input);
    **out = (chat_input){commands, context, .unread.arena = arena};
    return isatty(STDIN_FILENO) && isatty(STDOUT_FILENO) ? open_editor(*out, arena, err) : ALGAL_OK;
}
