#include "cli/chat/markdown.h"

#include "kernel/base/text.h"

#include <ctype.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <utf8proc.h>

constexpr size_t MAX_COLUMNS = 110;
constexpr size_t TAB_COLUMNS = 4;

static size_t page_width(void)
{
    struct winsize size = {};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    return size.ws_col > 0 && size.ws_col < MAX_COLUMNS ? size.ws_col : MAX_COLUMNS;
}

static size_t width_of(algal_str text)
{
    size_t width = 0;
    while (text.len > 0)
        width += (size_t)utf8proc_charwidth(text_next(&text));
    return width;
}

static size_t count_leading(algal_str text, const char *characters)
{
    size_t count = 0;
    while (count < text.len && text.ptr[count] && strchr(characters, text.ptr[count]))
        count++;
    return count;
}

static void print(markdown *page, algal_str text)
{
    cli_style style = page->in_heading || page->in_bold ? STYLE_BOLD : page->base;
    if (page->on_fence)
        style = STYLE_DIM;
    else if (page->in_code)
        style = STYLE_WARN;
    if (text.len > 0)
        cli_say(stdout, style, "%.*s", STR_ARG(text));
    page->column += width_of(text);
}

static bool starts_with_escape(algal_str text)
{
    return text.len > 1 && text.ptr[0] == '\\' && ispunct((unsigned char)text.ptr[1]);
}

static void print_with_emphasis(markdown *page, algal_str word)
{
    size_t plain = 0;
    while (plain < word.len) {
        bool code = word.ptr[plain] == '`';
        bool bold = !page->in_code && word.len > 2 && str_starts_with(str_drop(word, plain), STR("**"));
        bool escape = !page->in_code && starts_with_escape(str_drop(word, plain));
        if (!code && !bold && !escape) {
            plain++;
            continue;
        }
        print(page, str_take(word, plain));
        page->in_code ^= code;
        page->in_bold ^= bold;
        word = str_drop(word, plain + (bold ? 2 : 1));
        plain = escape;
    }
    print(page, word);
}

/* What the first word of a line says about the rest of it. Gives the word to print. */
static algal_str open_line(markdown *page, algal_str word)
{
    size_t backticks = count_leading(word, "`");
    if (backticks >= 3 && backticks >= page->fence) {
        page->on_fence = true;
        page->fence = page->fence ? 0 : backticks;
    }
    if (page->fence || page->on_fence)
        return word;
    page->in_heading = count_leading(word, "#") == word.len;
    bool bullet = str_is(word, "-") || str_is(word, "*");
    bool numbered = word.len > 1 && str_is(str_drop(word, count_leading(word, "0123456789")), ".");
    page->indent = page->spaces + (bullet || numbered ? word.len + 1 : 0);
    return bullet ? STR("•") : word;
}

static void flush_word(markdown *page)
{
    algal_str word = buffer_str(&page->word);
    if (word.len == 0)
        return;
    if (page->column == 0)
        word = open_line(page, word);
    bool verbatim = page->fence || page->on_fence;
    if (!verbatim && page->column > page->indent && page->column + page->spaces + width_of(word) > page_width()) {
        putchar('\n');
        page->column = 0;
        page->spaces = page->indent;
    }
    printf("%*s", (int)page->spaces, "");
    page->column += page->spaces;
    if (verbatim)
        print(page, word);
    else
        print_with_emphasis(page, word);
    page->spaces = page->word.len = 0;
}

static void end_line(markdown *page)
{
    putchar('\n');
    *page = (markdown){.base = page->base, .word = page->word, .fence = page->fence};
}

void markdown_add(markdown *page, algal_str text)
{
    if (!isatty(STDOUT_FILENO)) {
        cli_say(stdout, STYLE_PLAIN, "%.*s", STR_ARG(text));
        page->column = text.len > 0 ? !str_ends_with(text, STR("\n")) : page->column;
        return;
    }
    for (size_t i = 0; i < text.len; i++) {
        char c = text.ptr[i];
        if (c != ' ' && c != '\t' && c != '\n' && c != '\r') {
            buffer_add_char(&page->word, c);
            continue;
        }
        flush_word(page);
        if (c == '\n')
            end_line(page);
        else if (c != '\r')
            page->spaces += c == '\t' ? TAB_COLUMNS : 1;
    }
}

void markdown_end(markdown *page)
{
    flush_word(page);
    if (page->column > 0)
        end_line(page);
    page->fence = page->spaces = 0;
}

algal_str markdown_strip(algal_arena *arena, algal_str text)
{
    buffer plain = {.arena = arena};
    size_t fence = 0;
    for (algal_str line; str_split(&line, &text, STR("\n"));) {
        size_t backticks = count_leading(line, "`");
        if (backticks >= 3 && backticks >= fence) {
            fence = fence ? 0 : backticks;
            continue;
        }
        bool in_code = false;
        for (; line.len > 0; line = str_drop(line, 1)) {
            if (!fence && !in_code && starts_with_escape(line))
                line = str_drop(line, 1);
            else
                in_code ^= line.ptr[0] == '`';
            buffer_add_char(&plain, line.ptr[0]);
        }
        if (text.ptr)
            buffer_add_char(&plain, '\n');
    }
    return buffer_str(&plain);
}
