#include "servers/fetch/formula.h"

#include <ctype.h>

#include "base/text.h"
#include "servers/fetch/mathml.h"

#define WRITTEN_MAX_BYTES (8 * KIB) /* bounds the search for a closing delimiter */
#define PICTURE_MAX_SIBLINGS 4      /* between MathJax 2's picture and its script */

static bool is_math(const GumboNode *node) {
    return node != NULL && fetch_html_is_named(node, "math");
}

static bool is_tex_script(const GumboNode *node) {
    return fetch_html_tag(node) == GUMBO_TAG_SCRIPT &&
           span_starts(span_of(fetch_html_attribute(node, "type")), "math/tex");
}

/* The first element among the children of `parent`, from `index` on, unless text comes first. */
static const GumboNode *element_from(const GumboNode *parent, size_t index) {
    const GumboNode *node;
    while ((node = fetch_html_child(parent, index++)) != NULL && node->type != GUMBO_NODE_TEXT)
        if (fetch_html_tag(node) != GUMBO_TAG_LAST)
            return node;
    return NULL;
}

static const GumboNode *next_element(const GumboNode *node) {
    return element_from(node->parent, node->index_within_parent + 1);
}

static bool is_picture_of_next(const GumboNode *node) {
    if (!span_starts(span_of(fetch_html_attribute(node, "class")), "MathJax") &&
        !fetch_html_has_class(node, "MathJax_CHTML") && !fetch_html_has_class(node, "MJXc-display"))
        return false;
    for (int i = 0; i < PICTURE_MAX_SIBLINGS && (node = next_element(node)) != NULL; i++)
        if (is_tex_script(node))
            return true;
    return false;
}

/* MathML that is kept from the eye, before a picture that is kept from screen readers. */
static bool is_hidden_twin(const GumboNode *node) {
    const GumboNode *inner = element_from(node, 0);
    if (!is_math(node) && !(is_math(inner) && next_element(inner) == NULL))
        return false;
    const GumboNode *picture = next_element(node);
    return picture != NULL && strcmp(fetch_html_attribute(picture, "aria-hidden"), "true") == 0;
}

static bool is_tex_image(const GumboNode *node) {
    return fetch_html_tag(node) == GUMBO_TAG_IMG &&
           (fetch_html_has_class(node, "latex") || fetch_html_has_class(node, "tex") ||
            fetch_html_has_class(node, "math"));
}

bool fetch_is_formula(const GumboNode *node) {
    if (fetch_html_tag(node) == GUMBO_TAG_LAST)
        return false;
    if (is_tex_script(node) || is_picture_of_next(node))
        return true;
    if (fetch_html_is_hidden(node))
        return is_hidden_twin(node);
    return is_math(node) || is_tex_image(node) || fetch_html_is_named(node, "mjx-container") ||
           fetch_html_has_class(node, "katex") || fetch_html_has_class(node, "mwe-math-element");
}

static void put_all_text(const GumboNode *root, struct buf *out) {
    for (const GumboNode *node = root; node != NULL; node = fetch_html_next_of_all(node, root))
        if (fetch_html_text(node) != NULL)
            buf_add_str(out, fetch_html_text(node));
}

static bool is_tex_annotation(const GumboNode *node) {
    const char *encoding = fetch_html_attribute(node, "encoding");
    return fetch_html_is_named(node, "annotation") && strcasestr(encoding, "tex") != NULL &&
           strcasestr(encoding, "text/plain") == NULL;
}

/* The forms that one formula comes in. Each may be NULL. */
struct forms {
    const GumboNode *source; /* holds TeX as its text */
    const char *attribute;   /* TeX */
    const GumboNode *mathml;
    const GumboNode *drawing; /* MathJax's */
    bool is_displayed;
};

static bool says_displayed(const GumboNode *node) {
    const char *display = fetch_html_attribute(node, "display");
    return strcmp(display, "block") == 0 || strcmp(display, "true") == 0 ||
           strstr(fetch_html_attribute(node, "type"), "mode=display") != NULL ||
           fetch_html_has_class(node, "katex-display") ||
           fetch_html_has_class(node, "mwe-math-fallback-image-display");
}

static const char *tex_attribute(const GumboNode *node) {
    if (fetch_html_tag(node) == GUMBO_TAG_IMG)
        return fetch_html_attribute(node, "alt");
    if (!mathml_is_top(node))
        return "";
    const char *latex = fetch_html_attribute(node, "data-latex");
    return latex[0] != '\0' ? latex : fetch_html_attribute(node, "alttext");
}

static struct forms find_forms(const GumboNode *root) {
    struct forms forms = {.is_displayed = fetch_html_has_class(root->parent, "katex-display")};
    for (const GumboNode *node = root; node != NULL; node = fetch_html_next_of_all(node, root)) {
        forms.is_displayed |= says_displayed(node);
        if (forms.source == NULL && (is_tex_script(node) || is_tex_annotation(node)))
            forms.source = node;
        if (forms.attribute == NULL && tex_attribute(node)[0] != '\0')
            forms.attribute = tex_attribute(node);
        if (forms.mathml == NULL && is_math(node))
            forms.mathml = node;
        if (forms.drawing == NULL && mathml_is_top(node))
            forms.drawing = node;
    }
    return forms;
}

/* MediaWiki wraps every formula in this. */
static struct span without_style(struct span tex) {
    static const char opening[] = "{\\displaystyle ";
    size_t depth = 0;
    for (size_t i = 0; span_starts(tex, opening) && i < tex.len; i++) {
        depth += tex.ptr[i] == '{';
        depth -= tex.ptr[i] == '}';
        if (depth == 0)
            return i + 1 == tex.len ? span_skip(span_head(tex, i), strlen(opening)) : tex;
        i += tex.ptr[i] == '\\';
    }
    return tex;
}

/* On one line, a comment would swallow the rest of the formula. */
static void put_on_one_line(struct span tex, struct buf *out) {
    bool in_comment = false;
    for (size_t i = 0; i < tex.len; i++) {
        bool is_escaped = i > 0 && tex.ptr[i - 1] == '\\';
        bool starts_comment =
            tex.ptr[i] == '%' && !is_escaped && span_find(span_skip(tex, i), '\n') != NULL;
        in_comment = (in_comment || starts_comment) && tex.ptr[i] != '\n';
        if (in_comment)
            continue;
        if ((unsigned char)tex.ptr[i] > ' ')
            buf_add_char(out, tex.ptr[i]);
        else if (out->len > 0 && out->data[out->len - 1] != ' ')
            buf_add_char(out, ' ');
    }
}

void fetch_put_tex(struct span tex, bool is_displayed, struct buf *out) {
    AUTO_BUF struct buf line = {0};
    put_on_one_line(tex, &line);
    out->failed |= line.failed;
    tex = text_trim(without_style(text_trim(buf_view(&line))));
    const char *mark = is_displayed ? "$$" : "$";
    const char *gap = tex.len > 0 && tex.ptr[tex.len - 1] == '\\' ? " " : "";
    if (tex.len > 0)
        buf_printf(out, "%s%.*s%s%s", mark, SPAN_ARG(tex), gap, mark);
}

/* KaTeX can be told to write only its picture, whose characters are in no order of reading. */
static void put_characters(const GumboNode *node, struct buf *out) {
    AUTO_BUF struct buf text = {0};
    put_all_text(node, &text);
    out->failed |= text.failed;
    if (text_trim(buf_view(&text)).len == 0)
        return;
    buf_add_str(out, "[formula, without its layout: ");
    put_on_one_line(text_trim(buf_view(&text)), out);
    buf_add_char(out, ']');
}

bool fetch_put_formula(const GumboNode *node, struct buf *out) {
    if (is_picture_of_next(node))
        return false;
    struct forms forms = find_forms(node);
    AUTO_BUF struct buf tex = {0};
    if (forms.source != NULL)
        put_all_text(forms.source, &tex);
    else if (forms.attribute != NULL)
        buf_add_str(&tex, forms.attribute);
    else if (forms.drawing != NULL)
        mathml_put_tex(forms.mathml != NULL ? forms.mathml : forms.drawing, &tex);
    else
        put_characters(node, out);
    out->failed |= tex.failed;
    fetch_put_tex(buf_view(&tex), forms.is_displayed, out);
    return forms.is_displayed;
}

static bool names_a_typesetter(const char *text) {
    return text != NULL &&
           (strcasestr(text, "mathjax") != NULL || strcasestr(text, "katex") != NULL);
}

bool fetch_typesets_text(const GumboNode *root) {
    for (const GumboNode *node = root; node != NULL; node = fetch_html_next_of_all(node, root)) {
        const GumboNode *code = fetch_html_child(node, 0);
        if (fetch_html_tag(node) == GUMBO_TAG_SCRIPT &&
            (names_a_typesetter(fetch_html_attribute(node, "src")) ||
             (code != NULL && names_a_typesetter(fetch_html_text(code)))))
            return true;
        if (fetch_html_has_class(node, "math") || fetch_html_has_class(node, "arithmatex"))
            return true;
    }
    return false;
}

static struct written_formula read_between(struct span text, const char *open, const char *close) {
    struct span inside = span_skip(text, strlen(open));
    const char *end =
        span_starts(text, open) ? memmem(inside.ptr, inside.len, close, strlen(close)) : NULL;
    if (end == NULL)
        return (struct written_formula){0};
    return (struct written_formula){span_between(text.ptr, end + strlen(close)),
                                    span_between(inside.ptr, end),
                                    .is_displayed = strcmp(open, "\\[") == 0 || open[1] == '$'};
}

/* From \begin{NAME} to \end{NAME}, which are part of the TeX. */
static struct written_formula read_environment(struct span text) {
    struct written_formula name = read_between(text, "\\begin{", "}");
    AUTO_FREE char *close =
        name.whole.len > 0 ? text_format("\\end{%.*s}", SPAN_ARG(name.tex)) : NULL;
    struct span whole = close != NULL ? read_between(text, "\\begin", close).whole : SPAN_NONE;
    return (struct written_formula){whole, whole, true};
}

/* "$5 and $6" are prices: a formula touches both its signs, and no digit follows it. */
static bool is_price(struct written_formula found, struct span text) {
    struct span after = span_skip(text, found.whole.len);
    return found.tex.len == 0 || text_trim(found.tex).len < found.tex.len ||
           (after.len > 0 && isdigit((unsigned char)after.ptr[0]));
}

static struct written_formula read_formula(struct span text) {
    if (span_starts(text, "\\("))
        return read_between(text, "\\(", "\\)");
    if (span_starts(text, "\\["))
        return read_between(text, "\\[", "\\]");
    if (span_starts(text, "$$"))
        return read_between(text, "$$", "$$");
    if (span_starts(text, "\\begin{"))
        return read_environment(text);
    struct written_formula found = read_between(text, "$", "$");
    return is_price(found, text) ? (struct written_formula){0} : found;
}

struct written_formula fetch_find_written_formula(struct span text) {
    for (; text.len > 0; text = span_skip(text, span_starts(text, "\\$") ? 2 : 1)) {
        if (text.ptr[0] != '\\' && text.ptr[0] != '$')
            continue;
        struct written_formula found = read_formula(span_head(text, WRITTEN_MAX_BYTES));
        if (found.whole.len > 0)
            return found;
    }
    return (struct written_formula){0};
}
