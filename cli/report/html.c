#include "cli/report/html.h"

#include "cli/output.h"
#include "kernel/base/text.h"

static const char style_sheet[] = {
#embed "cli/report/page.css"
};

constexpr size_t FOLD_FROM_BYTES = 600;
constexpr size_t SHOWN_MAX_BYTES = 32'768;

/* Pages get passed around, and whoever has a whole `cap:CLASS:sha256:HEX` has the right that it stands for. */
static algal_str without_handles(algal_arena *arena, algal_str text)
{
    constexpr size_t shown_digits = 8;
    buffer out = {.arena = arena};
    for (algal_str piece; str_split(&piece, &text, STR(":sha256:"));) {
        buffer_add(&out, piece);
        if (!text.ptr)
            break;
        buffer_add(&out, STR(":sha256:"));
        algal_str hex = str_take(text, DIGEST_TEXT_LEN - DIGEST_PREFIX_LEN);
        if (str_contains(text_tail(piece, 68), STR("cap:")) && digest_parse_hex(&(algal_digest){}, hex)) {
            buffer_printf(&out, "%.*s…", STR_ARG(str_take(hex, shown_digits)));
            text = str_drop(text, hex.len);
        }
    }
    return buffer_str(&out);
}

static void add_escaped(buffer *page, algal_str text)
{
    SCOPED_ARENA(scratch);
    text = text_printable(&scratch, without_handles(&scratch, text));
    for (size_t i = 0; i < text.len; i++) {
        if (strchr("<>&\"'", text.ptr[i]))
            buffer_printf(page, "&#%d;", text.ptr[i]);
        else
            buffer_add_char(page, text.ptr[i]);
    }
}

void html_add(buffer *page, algal_str markup, const algal_str *texts)
{
    for (algal_str piece; str_split(&piece, &markup, STR("{}"));) {
        buffer_add(page, piece);
        if (markup.ptr)
            add_escaped(page, *texts++);
    }
}

void html_begin(buffer *page, algal_str title, algal_str subtitle, algal_str status)
{
    HTML(page,
         "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
         "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; img-src data:; style-src "
         "'unsafe-inline'\">\n"
         "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n<title>{}</title>\n<style>\n",
         title);
    buffer_add(page, (algal_str){style_sheet, sizeof style_sheet});
    HTML(page, "</style>\n<main>\n<header><h1>{} ", title);
    if (status.len)
        html_status(page, status);
    HTML(page, "</h1><p>{}</p></header>\n", subtitle);
}

algal_str html_end(buffer *page)
{
    HTML(page, "<footer>Written by algal " ALGAL_VERSION ". This page is a view, not the evidence: verify the record "
               "that it was made from.</footer>\n</main>\n</html>\n");
    return buffer_str(page);
}

void html_heading(buffer *page, const char *heading)
{
    HTML(page, "<h2>{}</h2>\n", str_of(heading));
}

algal_str html_tone(algal_str status)
{
    static const char *const classes[] = {[STYLE_GOOD] = "good", [STYLE_WARN] = "warn", [STYLE_BAD] = "bad"};
    return str_of(classes[cli_status_style(status)]);
}

void html_status(buffer *page, algal_str status)
{
    HTML(page, "<span class=\"status {}\">{}</span>", html_tone(status), status);
}

void html_digest(buffer *page, algal_digest digest)
{
    HTML(page, "<code title=\"{}\">{}</code>", str_of(DIGEST_ARG(digest)),
         str_of(cli_short_digest(page->arena, digest)));
}

void html_value(buffer *page, const algal_json *value)
{
    SCOPED_ARENA(scratch);
    bool is_text = value->kind == ALGAL_JSON_STRING;
    algal_str text = is_text ? value->string : json_pretty(&scratch, value);
    algal_str shown = text_head(text, SHOWN_MAX_BYTES);
    if (text.len >= FOLD_FROM_BYTES)
        HTML(page, "<details><summary>{}… <small>{}</small></summary>",
             text_first_characters(is_text ? text : json_text_view(&scratch, value), 70),
             str_format(&scratch, "%zu bytes", text.len));
    /* A newline straight after <pre> is dropped, so one of ours goes first. */
    HTML(page, "<pre class=\"{}\">\n{}</pre>", is_text ? STR("text") : STR("json"), shown);
    if (shown.len < text.len)
        HTML(page, "<small>{}</small>",
             str_format(&scratch, "%zu more bytes are in the record.", text.len - shown.len));
    if (text.len >= FOLD_FROM_BYTES)
        HTML(page, "</details>");
}

void html_members(buffer *page, const algal_json *object)
{
    HTML(page, "<dl>");
    EACH_MEMBER (member, object) {
        HTML(page, "<dt>{}</dt><dd>", member->key);
        html_value(page, member->value);
        HTML(page, "</dd>");
    }
    HTML(page, "</dl>\n");
}

void html_figures(buffer *page, const algal_json *figures)
{
    HTML(page, "<ul class=\"figures\">");
    EACH_ITEM (figure, figures)
        HTML(page, "<li><b>{}</b>{}</li>", json_show(page->arena, json_item(*figure, 1)),
             json_str(json_item(*figure, 0)));
    HTML(page, "</ul>\n");
}

void html_picture(buffer *page, algal_str svg, const char *description)
{
    HTML(page, "<figure><img alt=\"{}\" src=\"data:image/svg+xml;base64,{}\"></figure>\n", str_of(description),
         base64_encode(page->arena, svg));
}
