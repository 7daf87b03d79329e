#include "servers/fetch/markdown.h"

#include <stdio.h>

#include "base/text.h"
#include "servers/fetch/formula.h"
#include "servers/fetch/url.h"

#define LANGUAGE_BYTES "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+#-_"
#define LIST_START_MAX 99999999
#define MAX_DEPTH 200 /* elements below this give their bare text */

static void render_children(struct md_writer *w, const GumboNode *node) {
    const GumboNode *child;
    for (size_t i = 0; (child = fetch_html_child(node, i)) != NULL; i++)
        md_render(w, child);
}

struct span md_capture(struct md_writer *w, const GumboNode *node, bool one_line,
                       struct buf *inner) {
    size_t floor = w->floor;
    bool was_one_line = w->one_line;
    w->floor = w->out->len;
    w->one_line |= one_line;
    render_children(w, node);
    buf_add_span(inner, span_skip(buf_view(w->out), w->floor));
    buf_truncate(w->out, w->floor);
    w->out->failed |= inner->failed;
    w->floor = floor;
    w->one_line = was_one_line;
    return text_trim(buf_view(inner));
}

/* Marks must touch their text, so the white space around it goes outside them. */
static void put_between(struct md_writer *w, const char *open, struct span inner,
                        const char *close) {
    struct span text = text_trim(inner);
    if (text.len == 0 || memmem(text.ptr, text.len, "\n\n", 2) != NULL) {
        md_put(w, inner);
        return;
    }
    md_put(w, span_between(inner.ptr, text.ptr));
    md_put_str(w, open);
    md_put(w, text);
    md_put_str(w, close);
    md_put(w, span_between(span_end(text), span_end(inner)));
}

static void render_emphasis(struct md_writer *w, const GumboNode *node, const char *mark) {
    AUTO_BUF struct buf inner = {0};
    const char *outer = w->open_mark;
    w->open_mark = mark;
    md_capture(w, node, false, &inner);
    w->open_mark = outer;
    mark = outer != NULL && strcmp(outer, mark) == 0 ? "" : mark;
    put_between(w, mark, buf_view(&inner), mark);
}

/* Appends "](URL)", or nothing for an address that a reader could not follow. */
static void put_destination(const struct md_writer *w, const char *address, struct buf *out) {
    AUTO_URL struct fetch_url url = {0};
    if (!span_starts(span_of(address), "mailto:")) {
        /* libcurl takes "data:..." and the like for relative paths. */
        size_t scheme_len = strcspn(address, ":/?#");
        if (address[0] == '\0' || address[0] == '#' ||
            (address[scheme_len] == ':' && address[scheme_len + 1] != '/') ||
            fetch_url_parse(&url, address, w->base_url, NULL) < 0)
            return;
        address = url.text;
    }
    buf_add_str(out, "](");
    for (const char *at = address; *at != '\0'; at++) {
        if ((unsigned char)*at <= ' ' || strchr("()<>\\", *at) != NULL)
            buf_printf(out, "%%%02X", (unsigned char)*at);
        else
            buf_add_char(out, *at);
    }
    buf_add_char(out, ')');
}

static void render_link(struct md_writer *w, const GumboNode *node) {
    AUTO_BUF struct buf inner = {0};
    AUTO_BUF struct buf close = {0};
    const char *address = fetch_html_attribute(node, "href");
    put_destination(w, address, &close);
    struct span text = md_capture(w, node, close.len > 0, &inner);
    bool is_permalink =
        address[0] == '#' && (span_is(text, "#") || span_is(text, "¶") || span_is(text, "§"));
    if (!is_permalink)
        put_between(w, close.len > 0 ? "[" : "", buf_view(&inner), buf_str(&close));
}

static void render_image(struct md_writer *w, const GumboNode *node) {
    AUTO_BUF struct buf close = {0};
    const char *description = fetch_html_attribute(node, "alt");
    if (text_trim(span_of(description)).len == 0)
        return;
    put_destination(w, fetch_html_attribute(node, "src"), &close);
    md_put_str(w, close.len > 0 ? "![" : "");
    md_put_text(w, description);
    md_put(w, buf_view(&close));
}

static void collect_text(const GumboNode *root, struct buf *out) {
    for (const GumboNode *node = root; node != NULL;) {
        GumboTag tag = fetch_html_tag(node);
        bool in_line = out->len > 0 && out->data[out->len - 1] != '\n';
        bool is_formula = fetch_is_formula(node);
        if (is_formula)
            fetch_put_formula(node, out);
        else if (fetch_html_text(node) != NULL)
            buf_add_str(out, fetch_html_text(node));
        else if (tag == GUMBO_TAG_BR || (in_line && (tag == GUMBO_TAG_DIV || tag == GUMBO_TAG_P)))
            buf_add_char(out, '\n');
        node = is_formula ? fetch_html_after(node, root) : fetch_html_next(node, root);
    }
}

static void render_bare(struct md_writer *w, const GumboNode *node) {
    AUTO_BUF struct buf text = {0};
    collect_text(node, &text);
    w->out->failed |= text.failed;
    md_put_text(w, buf_str(&text));
}

/* From class="language-NAME" on the block or its <code>. Never absent. */
static struct span language_of(const GumboNode *block) {
    const GumboNode *code = fetch_html_find(block, GUMBO_TAG_CODE);
    const char *name = strstr(fetch_html_attribute(block, "class"), "language-");
    if (name == NULL && code != NULL)
        name = strstr(fetch_html_attribute(code, "class"), "language-");
    name = name != NULL ? name + strlen("language-") : "";
    return (struct span){name, strspn(name, LANGUAGE_BYTES)};
}

static void render_code(struct md_writer *w, const GumboNode *node, bool is_block) {
    AUTO_BUF struct buf text = {0};
    collect_text(node, &text);
    w->out->failed |= text.failed;
    struct span all = buf_view(&text);
    struct span code = text_trim(all);
    if (code.len == 0) {
        md_put_text(w, all.ptr);
    } else if (is_block && !w->one_line) {
        md_break(w, 2);
        md_put_code(w, span_between(all.ptr, span_end(code)), language_of(node));
        md_break(w, 2);
    } else {
        md_put_text(w, is_block || code.ptr > all.ptr ? " " : "");
        md_put_code(w, code, SPAN_NONE);
        md_put_text(w, is_block ? " " : span_end(code));
    }
}

static void render_block(struct md_writer *w, const GumboNode *node, size_t newlines) {
    md_break(w, newlines);
    render_children(w, node);
    md_break(w, newlines);
}

static void render_prefixed(struct md_writer *w, const GumboNode *node, const char *marker,
                            const char *indent, size_t newlines) {
    AUTO_BUF struct buf inner = {0};
    if (w->one_line) {
        render_block(w, node, newlines);
        return;
    }
    md_break(w, newlines);
    struct span lines = md_capture(w, node, indent == NULL, &inner);
    w->has_title |= lines.len > 0 && fetch_html_tag(node) == GUMBO_TAG_H1;
    md_put_indented(w, lines, marker, indent);
    md_break(w, newlines);
}

/* Pages often put a nested list after its item, and not inside it. */
static void render_stray_list(struct md_writer *w, const GumboNode *list, const char *indent) {
    AUTO_BUF struct buf inner = {0};
    md_break(w, 1);
    size_t start = w->out->len;
    md_render(w, list);
    buf_add_span(&inner, span_skip(buf_view(w->out), start));
    buf_truncate(w->out, start);
    w->out->failed |= inner.failed;
    md_put_indented(w, text_trim(buf_view(&inner)), indent, indent);
}

static void render_list(struct md_writer *w, const GumboNode *list) {
    uint64_t number;
    if (!text_to_uint(span_of(fetch_html_attribute(list, "start")), LIST_START_MAX, &number))
        number = 1;
    bool was_in_item = w->in_item;
    md_break(w, was_in_item ? 1 : 2);
    w->in_item = true;
    char marker[16] = "- ";
    char indent[sizeof marker] = "";
    const GumboNode *child;
    for (size_t i = 0; (child = fetch_html_child(list, i)) != NULL; i++) {
        GumboTag tag = fetch_html_tag(child);
        if (tag == GUMBO_TAG_LI && !fetch_html_is_clutter(child)) {
            if (fetch_html_tag(list) == GUMBO_TAG_OL)
                snprintf(marker, sizeof marker, "%u. ", (unsigned)number++);
            memset(indent, ' ', strlen(marker));
            render_prefixed(w, child, marker, indent, 1);
        } else if ((tag == GUMBO_TAG_UL || tag == GUMBO_TAG_OL) && !w->one_line) {
            render_stray_list(w, child, indent);
        } else {
            md_render(w, child);
        }
    }
    w->in_item = was_in_item;
    md_break(w, 2);
}

static void render_line_break(struct md_writer *w) {
    bool is_second = w->out->len > 0 && w->out->data[w->out->len - 1] == '\n';
    md_break(w, is_second ? 2 : 1);
}

static void render_rule(struct md_writer *w) {
    md_break(w, 2);
    md_put_str(w, w->one_line ? "" : "---");
    md_break(w, 2);
}

enum form {
    INLINE,
    PARAGRAPH,
    LINE,
    HEADING,
    QUOTE,
    LIST,
    TABLE,
    CODE,
    CODE_BLOCK,
    EMPHASIS,
    LINK,
    IMAGE,
    LINE_BREAK,
    RULE,
    RAISED,
};

static const struct element {
    enum form form;
    const char *mark;
} elements[GUMBO_TAG_LAST] = {
    [GUMBO_TAG_H1] = {HEADING, "# "},
    [GUMBO_TAG_H2] = {HEADING, "## "},
    [GUMBO_TAG_H3] = {HEADING, "### "},
    [GUMBO_TAG_H4] = {HEADING, "#### "},
    [GUMBO_TAG_H5] = {HEADING, "##### "},
    [GUMBO_TAG_H6] = {HEADING, "###### "},
    [GUMBO_TAG_B] = {EMPHASIS, "**"},
    [GUMBO_TAG_STRONG] = {EMPHASIS, "**"},
    [GUMBO_TAG_I] = {EMPHASIS, "*"},
    [GUMBO_TAG_EM] = {EMPHASIS, "*"},
    [GUMBO_TAG_S] = {EMPHASIS, "~~"},
    [GUMBO_TAG_DEL] = {EMPHASIS, "~~"},
    [GUMBO_TAG_STRIKE] = {EMPHASIS, "~~"},
    [GUMBO_TAG_Q] = {EMPHASIS, "\""},
    [GUMBO_TAG_BLOCKQUOTE] = {QUOTE, "> "},
    [GUMBO_TAG_SUP] = {RAISED, NULL},
    [GUMBO_TAG_A] = {LINK, NULL},
    [GUMBO_TAG_IMG] = {IMAGE, NULL},
    [GUMBO_TAG_BR] = {LINE_BREAK, NULL},
    [GUMBO_TAG_HR] = {RULE, NULL},
    [GUMBO_TAG_TABLE] = {TABLE, NULL},
    [GUMBO_TAG_PRE] = {CODE_BLOCK, NULL},
    [GUMBO_TAG_LISTING] = {CODE_BLOCK, NULL},
    [GUMBO_TAG_XMP] = {CODE_BLOCK, NULL},
    [GUMBO_TAG_PLAINTEXT] = {CODE_BLOCK, NULL},
    [GUMBO_TAG_CODE] = {CODE, NULL},
    [GUMBO_TAG_KBD] = {CODE, NULL},
    [GUMBO_TAG_SAMP] = {CODE, NULL},
    [GUMBO_TAG_TT] = {CODE, NULL},
    [GUMBO_TAG_UL] = {LIST, NULL},
    [GUMBO_TAG_OL] = {LIST, NULL},
    [GUMBO_TAG_MENU] = {LIST, NULL},
    [GUMBO_TAG_LI] = {LINE, NULL},
    [GUMBO_TAG_DT] = {LINE, NULL},
    [GUMBO_TAG_DD] = {LINE, NULL},
    [GUMBO_TAG_TR] = {LINE, NULL},
    [GUMBO_TAG_TD] = {LINE, NULL},
    [GUMBO_TAG_TH] = {LINE, NULL},
    [GUMBO_TAG_P] = {PARAGRAPH, NULL},
    [GUMBO_TAG_DIV] = {PARAGRAPH, NULL},
    [GUMBO_TAG_SECTION] = {PARAGRAPH, NULL},
    [GUMBO_TAG_ARTICLE] = {PARAGRAPH, NULL},
    [GUMBO_TAG_MAIN] = {PARAGRAPH, NULL},
    [GUMBO_TAG_ASIDE] = {PARAGRAPH, NULL},
    [GUMBO_TAG_HEADER] = {PARAGRAPH, NULL},
    [GUMBO_TAG_FOOTER] = {PARAGRAPH, NULL},
    [GUMBO_TAG_ADDRESS] = {PARAGRAPH, NULL},
    [GUMBO_TAG_FIGURE] = {PARAGRAPH, NULL},
    [GUMBO_TAG_FIGCAPTION] = {PARAGRAPH, NULL},
    [GUMBO_TAG_CAPTION] = {PARAGRAPH, NULL},
    [GUMBO_TAG_DL] = {PARAGRAPH, NULL},
    [GUMBO_TAG_DETAILS] = {PARAGRAPH, NULL},
    [GUMBO_TAG_SUMMARY] = {PARAGRAPH, NULL},
    [GUMBO_TAG_FORM] = {PARAGRAPH, NULL},
    [GUMBO_TAG_FIELDSET] = {PARAGRAPH, NULL},
    [GUMBO_TAG_LEGEND] = {PARAGRAPH, NULL},
    [GUMBO_TAG_CENTER] = {PARAGRAPH, NULL},
};

static void render_element(struct md_writer *w, const GumboNode *node, struct element element) {
    AUTO_BUF struct buf inner = {0};
    switch (element.form) {
    case INLINE:
        render_children(w, node);
        break;
    case PARAGRAPH:
    case LINE:
        render_block(w, node, element.form == LINE ? 1 : 2);
        break;
    case HEADING:
    case QUOTE:
        render_prefixed(w, node, element.mark, element.form == QUOTE ? element.mark : NULL, 2);
        break;
    case LIST:
        render_list(w, node);
        break;
    case TABLE:
        if (!md_render_table(w, node))
            render_block(w, node, 2);
        break;
    case CODE:
    case CODE_BLOCK:
        render_code(w, node, element.form == CODE_BLOCK);
        break;
    case EMPHASIS:
        render_emphasis(w, node, element.mark);
        break;
    case LINK:
        render_link(w, node);
        break;
    case IMAGE:
        render_image(w, node);
        break;
    case LINE_BREAK:
        render_line_break(w);
        break;
    case RULE:
        render_rule(w);
        break;
    case RAISED: /* or 10<sup>3</sup> would read as 103 */
        md_capture(w, node, true, &inner);
        put_between(w, "^", buf_view(&inner), "");
        break;
    }
}

static void put_formula(struct md_writer *w, const struct buf *formula, bool is_displayed) {
    w->out->failed |= formula->failed;
    if (is_displayed)
        md_break(w, 2);
    md_put(w, buf_view(formula));
    if (is_displayed)
        md_break(w, 2);
}

static void render_formula(struct md_writer *w, const GumboNode *node) {
    AUTO_BUF struct buf formula = {0};
    bool is_displayed = fetch_put_formula(node, &formula);
    put_formula(w, &formula, is_displayed);
}

/* Markdown's escapes would spoil the TeX. */
static void render_text(struct md_writer *w, const char *text) {
    struct span rest = span_of(text);
    struct written_formula found;
    while (w->text_holds_tex && (found = fetch_find_written_formula(rest)).whole.len > 0) {
        AUTO_BUF struct buf before = {0};
        AUTO_BUF struct buf formula = {0};
        buf_add_span(&before, span_between(rest.ptr, found.whole.ptr));
        w->out->failed |= before.failed;
        md_put_text(w, buf_str(&before));
        fetch_put_tex(found.tex, found.is_displayed, &formula);
        put_formula(w, &formula, found.is_displayed);
        rest = span_between(span_end(found.whole), span_end(rest));
    }
    md_put_text(w, rest.ptr);
}

void md_render(struct md_writer *w, const GumboNode *node) {
    GumboTag tag = fetch_html_tag(node);
    if (fetch_html_text(node) != NULL)
        render_text(w, fetch_html_text(node));
    if (tag >= GUMBO_TAG_LAST || w->out->failed)
        return;
    if (fetch_is_formula(node)) {
        render_formula(w, node);
        return;
    }
    if (fetch_html_is_clutter(node))
        return;
    if (++w->depth > MAX_DEPTH)
        render_bare(w, node);
    else
        render_element(w, node, elements[tag]);
    w->depth--;
}

void md_render_title(struct md_writer *w, const GumboNode *title) {
    render_prefixed(w, title, "# ", NULL, 2);
}
