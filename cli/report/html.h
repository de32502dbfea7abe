/* Building a page that needs nothing else: no script, no request, and no way for a user's text to become markup. */
#pragma once

#include "kernel/json/json.h"

/* Starts a page. `status` is a word such as `complete`, shown beside the title; it may be absent. */
void html_begin(buffer *page, algal_str title, algal_str subtitle, algal_str status);
algal_str html_end(buffer *page);

/*
 * Adds `markup`, with each `{}` in it replaced by the next algal_str, escaped for text or a quoted attribute:
 *
 *     HTML(page, "<td title=\"{}\">{}</td>", digest, name);
 */
#define HTML(page, markup, ...) html_add((page), STR(markup), (algal_str[]){__VA_ARGS__ __VA_OPT__(, ){}})
void html_add(buffer *page, algal_str markup, const algal_str *texts);

void html_heading(buffer *page, const char *heading);
/* The class that colours something as the word `status` would be. */
algal_str html_tone(algal_str status);
/* A coloured word, such as `failed`. */
void html_status(buffer *page, algal_str status);
/* The first digits, with the whole digest as its tooltip. */
void html_digest(buffer *page, algal_digest digest);
/* A text as itself and anything else as indented JSON. A long one is folded, and a very long one cut. */
void html_value(buffer *page, const algal_json *value);
/* The members of an object, each under its name. */
void html_members(buffer *page, const algal_json *object);
/* A row of headline figures, from an array of `[label, value]` pairs. */
void html_figures(buffer *page, const algal_json *figures);
/* An SVG document of ours, as an image: nothing in it can run or be followed. */
void html_picture(buffer *page, algal_str svg, const char *description);
