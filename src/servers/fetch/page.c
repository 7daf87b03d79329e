/* Which parts of a page go into its Markdown. */
#include "servers/fetch/page.h"

#include "base/text.h"
#include "servers/fetch/formula.h"
#include "servers/fetch/streamed.h"
#include "servers/fetch/url.h"

#define OMITTED_MIN_BYTES 64 /* a few links around a short page are not worth a notice */
#define BARE_PAGE_MAX_BYTES 32
#define PAGE_DATA_MIN_BYTES KIB

struct omitted_tally {
    size_t text;
    size_t scripts;
};

static size_t count_solid(const char *text) {
    size_t count = 0;
    for (; text != NULL && *text != '\0'; text++)
        count += (unsigned char)*text > ' ';
    return count;
}

/* A formula holds the same thing in several forms, most of them hidden. */
static bool holds_no_text(const GumboNode *node) {
    GumboTag tag = fetch_html_tag(node);
    return tag == GUMBO_TAG_STYLE || tag == GUMBO_TAG_TITLE || tag == GUMBO_TAG_SVG ||
           tag == GUMBO_TAG_SELECT || tag == GUMBO_TAG_IFRAME || fetch_is_formula(node);
}

static struct omitted_tally count_under(const GumboNode *root, bool enters_clutter) {
    struct omitted_tally tally = {0};
    for (const GumboNode *node = root; node != NULL;) {
        const char *text = fetch_html_text(node);
        if (text != NULL && fetch_html_tag(node->parent) == GUMBO_TAG_SCRIPT)
            tally.scripts += count_solid(text);
        else
            tally.text += count_solid(text);
        bool skips = node != root &&
                     (holds_no_text(node) || (!enters_clutter && fetch_html_is_clutter(node)));
        node = skips ? fetch_html_after(node, root) : fetch_html_next_of_all(node, root);
    }
    return tally;
}

/* Bytes of text under the node, without white space, scripts or formulas. */
static size_t count_shown(const GumboNode *root) {
    return count_under(root, false).text;
}

/* Appends a notice and an empty line, if most of the page's text is not among the `shown` bytes. */
static void put_omission(const GumboNode *root, size_t shown, struct buf *out) {
    struct omitted_tally all = count_under(root, true);
    size_t omitted = all.text - min_size(shown, all.text);
    if (omitted > shown && omitted >= OMITTED_MIN_BYTES)
        buf_printf(
            out,
            "[%zu%% of this page's text is left out: it is hidden, or navigation, or outside "
            "the main part. Pass `raw` to get all of its HTML.]\n\n",
            (size_t)((uint64_t)omitted * 100 / all.text));
    else if (shown <= BARE_PAGE_MAX_BYTES && all.scripts >= PAGE_DATA_MIN_BYTES)
        buf_add_str(out, "[This page has little text, and its scripts may hold more. Pass `raw` to "
                         "get all of its HTML.]\n\n");
}

static bool is_main(const GumboNode *node) {
    return fetch_html_tag(node) == GUMBO_TAG_MAIN ||
           strcmp(fetch_html_attribute(node, "role"), "main") == 0;
}

static const GumboNode *find_main(const GumboNode *root) {
    for (const GumboNode *node = root; node != NULL; node = fetch_html_next(node, root))
        if (is_main(node) && !fetch_html_is_clutter(node))
            return node;
    return root;
}

/* Appends the node's Markdown as a paragraph. Returns how much of the page's text that shows. */
static size_t add_part(struct md_writer *w, const GumboNode *node, struct buf *body) {
    AUTO_BUF struct buf part = {0};
    struct span text = md_capture(w, node, false, &part);
    buf_add_str(body, body->len > 0 && text.len > 0 ? "\n\n" : "");
    buf_add_span(body, text);
    w->out->failed |= body->failed || body->len > FETCH_MARKDOWN_MAX_BYTES;
    return count_shown(node);
}

static size_t add_content(struct md_writer *w, const GumboNode *root, struct buf *body) {
    const GumboNode *content = find_main(root);
    size_t shown = add_part(w, content, body);
    if (body->len == 0 && content != root)
        shown = add_part(w, root, body);
    /* A segment whose placeholder is missing is still content. */
    for (const GumboNode *node = root; node != NULL; node = fetch_html_next(node, root))
        if (fetch_is_segment(node) && fetch_html_is_clutter(node))
            shown += add_part(w, node, body);
    return shown;
}

int fetch_markdown(struct fetch_html *html, const char *url, struct buf *out, struct error *err) {
    if (fetch_place_segments(html, err) < 0)
        return -1;
    const GumboNode *root = html->root;
    AUTO_URL struct fetch_url base = {0};
    AUTO_BUF struct buf body = {0};
    struct md_writer w = {.out = out, .base_url = url, .text_holds_tex = fetch_typesets_text(root)};
    const GumboNode *base_tag = fetch_html_find(root, GUMBO_TAG_BASE);
    if (base_tag != NULL && fetch_html_attribute(base_tag, "href")[0] != '\0' &&
        fetch_url_parse(&base, fetch_html_attribute(base_tag, "href"), url, err) == 0)
        w.base_url = base.text;

    put_omission(root, add_content(&w, root, &body), out);
    const GumboNode *title = fetch_html_find(root, GUMBO_TAG_TITLE);
    if (!w.has_title && title != NULL)
        md_render_title(&w, title);
    md_put(&w, buf_view(&body));
    buf_truncate(out, text_trim(buf_view(out)).len);
    if (out->failed)
        return error_set(err, "its Markdown is over %zu MiB", FETCH_MARKDOWN_MAX_BYTES / MIB);
    return 0;
}
