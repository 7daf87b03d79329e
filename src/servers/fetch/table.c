/* Tables. Markdown has no merged cells, so one that spans is followed by empty ones. */
#include "base/text.h"
#include "servers/fetch/markdown.h"

#define SPAN_MAX_CELLS 64 /* spans are honoured up to this size, and this far to the right */

struct grid {
    struct buf rows;
    size_t header_bytes; /* of the first row, without its newline */
    size_t header_columns;
    size_t columns;
    size_t rows_covered[SPAN_MAX_CELLS]; /* by a cell further up, in each column */
};

static bool is_cell(const GumboNode *node) {
    return fetch_html_tag(node) == GUMBO_TAG_TD || fetch_html_tag(node) == GUMBO_TAG_TH;
}

static bool holds_data(const GumboNode *table) {
    bool has_columns = false;
    const GumboNode *last_row = NULL;
    for (const GumboNode *node = table; (node = fetch_html_next(node, table)) != NULL;) {
        GumboTag tag = fetch_html_tag(node);
        if (tag == GUMBO_TAG_TABLE || tag == GUMBO_TAG_PRE ||
            (tag >= GUMBO_TAG_H1 && tag <= GUMBO_TAG_H3))
            return false;
        if (is_cell(node)) {
            has_columns |= node->parent == last_row;
            last_row = node->parent;
        }
    }
    return has_columns && strcmp(fetch_html_attribute(table, "role"), "presentation") != 0;
}

static size_t span_attribute(const GumboNode *cell, const char *name) {
    uint64_t count;
    bool is_valid = text_to_uint(span_of(fetch_html_attribute(cell, name)), UINT32_MAX, &count);
    return is_valid && count > 0 ? min_size((size_t)count, SPAN_MAX_CELLS) : 1;
}

static void add_cell(struct md_writer *w, const GumboNode *cell, struct buf *rows) {
    AUTO_BUF struct buf inner = {0};
    struct span text = fetch_html_is_clutter(cell) ? SPAN_NONE : md_capture(w, cell, true, &inner);
    buf_add_str(rows, "| ");
    for (size_t i = 0; i < text.len; i++) {
        buf_add_str(rows, text.ptr[i] == '|' ? "\\" : "");
        buf_add_char(rows, text.ptr[i]);
    }
    buf_add_str(rows, text.len > 0 ? " " : "");
    w->out->failed |= rows->failed || rows->len > FETCH_MARKDOWN_MAX_BYTES;
}

static void add_row(struct md_writer *w, const GumboNode *row, struct grid *grid) {
    size_t column = 0;
    const GumboNode *cell;
    for (size_t i = 0; (cell = fetch_html_child(row, i)) != NULL && !w->out->failed; i++) {
        if (!is_cell(cell))
            continue;
        for (; column < SPAN_MAX_CELLS && grid->rows_covered[column] > 0; column++)
            buf_add_str(&grid->rows, "| ");
        add_cell(w, cell, &grid->rows);
        for (size_t left = span_attribute(cell, "colspan"); left > 0; left--, column++) {
            buf_add_str(&grid->rows, left > 1 ? "| " : "");
            if (column < SPAN_MAX_CELLS)
                grid->rows_covered[column] = span_attribute(cell, "rowspan");
        }
    }
    for (size_t i = 0; i < SPAN_MAX_CELLS; i++)
        grid->rows_covered[i] -= grid->rows_covered[i] > 0;
    if (column == 0)
        return;
    buf_add_str(&grid->rows, "|\n");
    if (grid->columns == 0) {
        grid->header_bytes = grid->rows.len - 1;
        grid->header_columns = column;
    }
    grid->columns = column > grid->columns ? column : grid->columns;
}

bool md_render_table(struct md_writer *w, const GumboNode *table) {
    if (w->one_line || !holds_data(table))
        return false;
    struct grid grid = {0};
    for (const GumboNode *node = table; (node = fetch_html_next(node, table)) != NULL;) {
        if (fetch_html_tag(node) == GUMBO_TAG_CAPTION && node->parent == table)
            md_render(w, node);
        if (fetch_html_tag(node) == GUMBO_TAG_TR && !fetch_html_is_clutter(node) &&
            node->parent->parent == table)
            add_row(w, node, &grid);
    }
    md_break(w, 2);
    md_put(w, span_head(buf_view(&grid.rows), grid.header_bytes));
    for (size_t i = grid.header_columns; i < grid.columns; i++)
        md_put_str(w, " |");
    for (size_t i = 0; i < grid.columns; i++)
        md_put_str(w, i == 0 ? "\n| --- |" : " --- |");
    md_put(w, span_skip(buf_view(&grid.rows), grid.header_bytes));
    md_break(w, 2);
    buf_free(&grid.rows);
    return true;
}
