#include "servers/fetch/streamed.h"

#include "base/text.h"

#define ID_MAX_BYTES 200

/* The tag of a placeholder that holds its segment's contents, until those take its place. */
#define FILLED GUMBO_TAG_UNKNOWN

/* A growing array of nodes. */
struct nodes {
    struct buf store;
};

static void nodes_add(struct nodes *nodes, const GumboNode *node) {
    buf_add(&nodes->store, (const void *)&node, sizeof(GumboNode *));
}

static size_t nodes_count(const struct nodes *nodes) {
    return nodes->store.len / sizeof(GumboNode *);
}

static GumboNode **nodes_items(const struct nodes *nodes) {
    return (GumboNode **)(void *)nodes->store.data;
}

static void nodes_free(struct nodes *nodes) {
    buf_free(&nodes->store);
}

struct named {
    const char *id;
    GumboNode *node;
};

struct page {
    struct buf named;   /* of struct named, sorted: templates and hidden elements that have an id */
    struct nodes moves; /* elements that may say what goes where */
};

static void page_free(struct page *page) {
    buf_free(&page->named);
    nodes_free(&page->moves);
}

static int compare_ids(const void *a, const void *b) {
    return strcmp(((const struct named *)a)->id, ((const struct named *)b)->id);
}

/* Where "S:" starts in an id such as "S:1f" or "app-S:1f"; NULL for another. */
static const char *segment_mark(const char *id) {
    const char *colon = strrchr(id, ':');
    bool is_numbered = colon != NULL && colon[1] != '\0' &&
                       colon[1 + strspn(colon + 1, "0123456789abcdef")] == '\0';
    return is_numbered && colon > id && colon[-1] == 'S' ? colon - 1 : NULL;
}

bool fetch_is_segment(const GumboNode *node) {
    return segment_mark(fetch_html_attribute(node, "id")) != NULL && fetch_html_is_hidden(node);
}

static int survey(const GumboNode *root, struct page *page, struct error *err) {
    for (const GumboNode *node = root; node != NULL; node = fetch_html_next_of_all(node, root)) {
        struct named named = {fetch_html_attribute(node, "id"), (GumboNode *)node};
        bool is_template = fetch_html_tag(node) == GUMBO_TAG_TEMPLATE;
        if (named.id[0] != '\0' && (is_template || segment_mark(named.id) != NULL))
            buf_add(&page->named, &named, sizeof named);
        if (is_template || fetch_html_tag(node) == GUMBO_TAG_SCRIPT)
            nodes_add(&page->moves, node);
    }
    if (page->named.len > 0)
        qsort(page->named.data, page->named.len / sizeof(struct named), sizeof(struct named),
              compare_ids);
    return buf_check(&page->named, err) < 0 ? -1 : buf_check(&page->moves.store, err);
}

static GumboNode *find(const struct page *page, const char *id) {
    const struct named *found =
        bsearch(&(struct named){.id = id}, buf_str(&page->named),
                page->named.len / sizeof(struct named), sizeof(struct named), compare_ids);
    return found != NULL ? found->node : NULL;
}

static const char *comment_of(const GumboNode *node) {
    return node != NULL && node->type == GUMBO_NODE_COMMENT ? node->v.text.text : "";
}

/* React's fallback ends at <!--/$-->, and may hold others. Solid's ends at the placeholder's id.
 * Returns the index of that comment among the siblings, or 0. */
static size_t find_fallback_end(const GumboNode *placeholder) {
    const char *id = fetch_html_attribute(placeholder, "id");
    if (strstr(id, "P:") != NULL) /* a gap in React's output, which has none */
        return 0;
    size_t depth = 0;
    const GumboNode *node;
    for (size_t i = placeholder->index_within_parent + 1;
         (node = fetch_html_child(placeholder->parent, i)) != NULL; i++) {
        bool closes = strcmp(comment_of(node), "/$") == 0;
        if (strcmp(comment_of(node), id) == 0 || (closes && depth == 0))
            return i;
        depth += comment_of(node)[0] == '$';
        depth -= closes;
    }
    return 0;
}

static void drop_fallback(const GumboNode *placeholder) {
    size_t end = find_fallback_end(placeholder);
    for (size_t i = placeholder->index_within_parent + 1; i < end; i++) {
        GumboNode *node = placeholder->parent->v.element.children.data[i];
        node->type = GUMBO_NODE_COMMENT;
        node->v.text = (GumboText){.text = ""};
    }
}

static void adopt_children(GumboNode *parent, GumboVector children) {
    parent->v.element.children = children;
    for (size_t i = 0; i < children.length; i++) {
        GumboNode *child = children.data[i];
        child->parent = parent;
        child->index_within_parent = i;
    }
}

static bool is_filled(const GumboNode *node) {
    return node->type == GUMBO_NODE_TEMPLATE && node->v.element.tag == FILLED;
}

/* Every node keeps exactly one parent, so whatever the page asks for, the root's is a tree. */
static void fill(const struct page *page, const char *placeholder_id, const char *segment_id) {
    GumboNode *placeholder = find(page, placeholder_id);
    GumboNode *segment = find(page, segment_id);
    if (placeholder == NULL || segment == NULL || placeholder == segment ||
        placeholder->type != GUMBO_NODE_TEMPLATE || is_filled(placeholder) ||
        fetch_html_tag(segment) == GUMBO_TAG_LAST || is_filled(segment))
        return;
    GumboVector contents = segment->v.element.children;
    segment->v.element.children = (GumboVector){0};
    drop_fallback(placeholder);
    adopt_children(placeholder, contents);
    placeholder->v.element.tag = FILLED;
}

struct id {
    char text[ID_MAX_BYTES + 1];
};

/* Takes `lead` and a string in double quotes off `script`. Empty if they are not there. */
static struct id read_argument(const char **script, const char *lead) {
    struct id id = {0};
    if (strncmp(*script, lead, strlen(lead)) != 0)
        return id;
    const char *start = *script + strlen(lead);
    start += strspn(start, " ");
    const char *end = *start == '"' ? strchr(start + 1, '"') : NULL;
    if (end == NULL || end - start > ID_MAX_BYTES)
        return id;
    memcpy(id.text, start + 1, (size_t)(end - start - 1));
    *script = end + 1;
    return id;
}

static void follow_script(const struct page *page, const char *script) {
    while (script != NULL && (script = strchr(script, '$')) != NULL) {
        const char *call = script++;
        if (strncmp(call, "$df(", 4) == 0) {
            struct id segment = read_argument(&script, "df(");
            AUTO_FREE char *placeholder = text_format("pl-%s", segment.text);
            fill(page, placeholder, segment.text);
        } else if (call[1] == 'R' && call[2] != '\0' && strchr("CRS", call[2]) != NULL) {
            script += 2;
            struct id first = read_argument(&script, "(");
            struct id second = read_argument(&script, ",");
            bool is_segment_first = call[2] == 'S';
            fill(page, is_segment_first ? second.text : first.text,
                 is_segment_first ? first.text : second.text);
        }
    }
}

/* Where inline scripts are forbidden, React says the same in a template's attributes. */
static void follow_move(const struct page *page, const GumboNode *node) {
    const GumboNode *first = fetch_html_child(node, 0);
    if (fetch_html_tag(node) == GUMBO_TAG_SCRIPT && first != NULL)
        follow_script(page, fetch_html_text(first));
    fill(page, fetch_html_attribute(node, "data-bid"), fetch_html_attribute(node, "data-sid"));
    fill(page, fetch_html_attribute(node, "data-pid"), fetch_html_attribute(node, "data-sid"));
}

/* For a page whose scripts were taken out: "S:1" goes to "B:1" or "P:1". */
static void match_by_number(const struct page *page, const struct named *segment) {
    const char *mark = segment_mark(segment->id);
    for (const char *kind = "BP"; mark != NULL && *kind != '\0'; kind++) {
        AUTO_FREE char *id =
            text_format("%.*s%c%s", SPAN_ARG(span_between(segment->id, mark)), *kind, mark + 1);
        if (fetch_html_child(segment->node, 0) != NULL)
            fill(page, id, segment->id);
    }
}

static bool has_filled_child(const GumboNode *parent) {
    const GumboNode *child;
    for (size_t i = 0; (child = fetch_html_child(parent, i)) != NULL; i++)
        if (is_filled(child))
            return true;
    return false;
}

static void collect_through_filled(const GumboNode *parent, struct nodes *children) {
    for (const GumboNode *node = fetch_html_child(parent, 0); node != NULL;) {
        if (!is_filled(node))
            nodes_add(children, node);
        node =
            is_filled(node) ? fetch_html_next_of_all(node, parent) : fetch_html_after(node, parent);
    }
}

/* Rows and items have to stand directly in their table or list. */
static int unwrap_filled(struct fetch_html *html, GumboNode *parent, struct error *err) {
    AUTO(nodes_free) struct nodes children = {0};
    collect_through_filled(parent, &children);
    void **items = fetch_html_allocate(html, children.store.len);
    if (items == NULL || children.store.failed)
        return error_set(err, "the page has too many elements");
    memcpy((void *)items, buf_str(&children.store), children.store.len);
    unsigned count = (unsigned)nodes_count(&children);
    adopt_children(parent, (GumboVector){.data = items, .length = count, .capacity = count});
    return 0;
}

int fetch_place_segments(struct fetch_html *html, struct error *err) {
    AUTO(page_free) struct page page = {0};
    if (survey(html->root, &page, err) < 0)
        return -1;
    if (page.named.len == 0)
        return 0;
    for (size_t i = 0; i < nodes_count(&page.moves); i++)
        follow_move(&page, nodes_items(&page.moves)[i]);
    const struct named *named = (const void *)page.named.data;
    for (size_t i = 0; i < page.named.len / sizeof *named; i++)
        match_by_number(&page, &named[i]);
    for (const GumboNode *node = html->root; node != NULL;
         node = fetch_html_next_of_all(node, html->root))
        if (has_filled_child(node) && unwrap_filled(html, (GumboNode *)node, err) < 0)
            return -1;
    return 0;
}
