#include "servers/fetch/omitted.h"

#include "servers/fetch/formula.h"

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

size_t fetch_count_shown(const GumboNode *root) {
    return count_under(root, false).text;
}

void fetch_put_omission(const GumboNode *root, size_t shown, struct buf *out) {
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
