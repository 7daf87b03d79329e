#include "servers/fetch/html.h"

#include <setjmp.h>
#include <strings.h>
#include <sys/mman.h>

/* Gumbo checks no allocation, and frees its tree by recursion. So it gets an arena: we jump out
 * when that is full, and drop it whole. */
struct arena {
    char *start;
    size_t used;
    jmp_buf when_full;
};

static void *arena_take(void *context, size_t size) {
    struct arena *arena = context;
    if (size > FETCH_TREE_MAX_BYTES - arena->used)
        longjmp(arena->when_full, 1);
    char *block = arena->start + arena->used;
    arena->used += (size + sizeof(void *) - 1) / sizeof(void *) * sizeof(void *);
    return block;
}

static void arena_keep(void *context, void *block) {
    (void)context, (void)block;
}

int fetch_html_parse(struct fetch_html *html, struct span text, struct error *err) {
    struct arena arena = {.start = mmap(NULL, FETCH_TREE_MAX_BYTES, PROT_READ | PROT_WRITE,
                                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)};
    if (arena.start == MAP_FAILED)
        return error_no_memory(err);
    html->arena = arena.start;
    GumboOptions options = kGumboDefaultOptions;
    options.allocator = arena_take;
    options.deallocator = arena_keep;
    options.userdata = &arena;
    options.max_errors = 0; /* each would hold a copy of the stack of open elements */
    if (setjmp(arena.when_full) != 0)
        return error_set(err, "it needs more than %zu MiB", FETCH_TREE_MAX_BYTES / MIB);
    html->root = gumbo_parse_with_options(&options, text.len > 0 ? text.ptr : "", text.len)->root;
    return 0;
}

void fetch_html_free(struct fetch_html *html) {
    if (html->arena != NULL)
        munmap(html->arena, FETCH_TREE_MAX_BYTES);
    *html = (struct fetch_html){0};
}

GumboTag fetch_html_tag(const GumboNode *node) {
    bool is_element = node->type == GUMBO_NODE_ELEMENT || node->type == GUMBO_NODE_TEMPLATE;
    return is_element ? node->v.element.tag : GUMBO_TAG_LAST;
}

const char *fetch_html_text(const GumboNode *node) {
    bool is_text = node->type == GUMBO_NODE_TEXT || node->type == GUMBO_NODE_WHITESPACE ||
                   node->type == GUMBO_NODE_CDATA;
    return is_text ? node->v.text.text : NULL;
}

static const GumboAttribute *find_attribute(const GumboNode *node, const char *name) {
    bool is_element = fetch_html_tag(node) != GUMBO_TAG_LAST;
    return is_element ? gumbo_get_attribute(&node->v.element.attributes, name) : NULL;
}

const char *fetch_html_attribute(const GumboNode *node, const char *name) {
    const GumboAttribute *attribute = find_attribute(node, name);
    return attribute != NULL ? attribute->value : "";
}

const GumboNode *fetch_html_child(const GumboNode *node, size_t index) {
    if (fetch_html_tag(node) == GUMBO_TAG_LAST || index >= node->v.element.children.length)
        return NULL;
    return node->v.element.children.data[index];
}

static bool is_hidden(const GumboNode *node) {
    const GumboAttribute *hidden = find_attribute(node, "hidden");
    const char *style = fetch_html_attribute(node, "style");
    return (hidden != NULL && strcasecmp(hidden->value, "until-found") != 0) ||
           strcasecmp(fetch_html_attribute(node, "aria-hidden"), "true") == 0 ||
           strcasestr(style, "display:none") != NULL || strcasestr(style, "display: none") != NULL;
}

bool fetch_html_is_clutter(const GumboNode *node) {
    static const char *const roles[] = {"navigation", "banner", "contentinfo", "search", "menu"};
    static const bool never_content[GUMBO_TAG_LAST] = {
        [GUMBO_TAG_SCRIPT] = true,   [GUMBO_TAG_STYLE] = true,    [GUMBO_TAG_TEMPLATE] = true,
        [GUMBO_TAG_NAV] = true,      [GUMBO_TAG_SVG] = true,      [GUMBO_TAG_IFRAME] = true,
        [GUMBO_TAG_SELECT] = true,   [GUMBO_TAG_DATALIST] = true, [GUMBO_TAG_NOEMBED] = true,
        [GUMBO_TAG_NOFRAMES] = true, [GUMBO_TAG_TITLE] = true,
    };
    GumboTag tag = fetch_html_tag(node);
    /* Pages hide their whole body until a script has run. */
    if (tag >= GUMBO_TAG_LAST || tag == GUMBO_TAG_HTML || tag == GUMBO_TAG_BODY)
        return false;
    GumboTag parent = fetch_html_tag(node->parent);
    if (tag == GUMBO_TAG_FOOTER && parent != GUMBO_TAG_BLOCKQUOTE && parent != GUMBO_TAG_ARTICLE)
        return true;
    /* In a heading, a button is the title of a part that folds. */
    if (tag == GUMBO_TAG_BUTTON && (parent < GUMBO_TAG_H1 || parent > GUMBO_TAG_H6))
        return true;
    const char *role = fetch_html_attribute(node, "role");
    for (size_t i = 0; i < COUNT_OF(roles); i++)
        if (strcasecmp(role, roles[i]) == 0)
            return true;
    return never_content[tag] || is_hidden(node);
}

const GumboNode *fetch_html_next(const GumboNode *node, const GumboNode *root) {
    const GumboNode *next = fetch_html_child(node, 0);
    if (next != NULL && node != root && fetch_html_is_clutter(node))
        next = NULL;
    for (; next == NULL && node != root; node = node->parent)
        next = fetch_html_child(node->parent, node->index_within_parent + 1);
    return next;
}

const GumboNode *fetch_html_find(const GumboNode *root, GumboTag tag) {
    const GumboNode *node = fetch_html_next(root, root);
    while (node != NULL && fetch_html_tag(node) != tag)
        node = fetch_html_next(node, root);
    return node;
}
