/* Printing data on stdout. main checks for write errors. */
#pragma once

#include "os/jtree.h"

/* Text that may come from a box. On a terminal its escapes are defused; elsewhere it is exact. */
void output_text(struct span text);
/* One line, whose parts cannot drive a terminal or pose as another line. */
void output_line(const char *format, ...) PRINTF_LIKE(1, 2);
/* Asks, and reads the answer from stdin. Anything but yes is no. */
bool output_confirm(const char *question);
/* JSON text that may come from a box, and a newline. Whatever could drive a terminal is written as
 * a \u escape, so the value stays the same. */
int output_json(struct span json, struct error *err);
int output_jtree(const cJSON *document, struct error *err);

/* How many columns a line may take: COLUMNS, or else the terminal's width. 0 for no limit. */
size_t output_width(void);

/* A size for a person, such as "1.5 GiB". */
struct size_text {
    char text[32];
};
struct size_text output_size(uint64_t bytes);

/* Start with {.columns = ...}. The first row is the heading. */
struct table {
    size_t columns;
    struct strv cells;
};

#define AUTO_TABLE AUTO(table_free)
#define TABLE_COLUMNS_MAX 8

/* `cells` has one text for each column. They may come from a box. */
void table_add(struct table *table, const char *const *cells);
/* Of its longest cell, in bytes. */
size_t table_width_of(const struct table *table, size_t column);
void table_print(const struct table *table);
void table_free(struct table *table);
