#include "cli/output.h"

#include <stdio.h>
#include <strings.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/text.h"
#include "base/utf8.h"
#include "os/env.h"
#include "os/say.h"

#define WIDTH_MIN 20
#define ANSWER_MAX_BYTES (64 * KIB) /* more than a terminal lets one line have */

void output_text(struct span text) {
    AUTO_BUF struct buf safe = {0};
    if (isatty(STDOUT_FILENO)) {
        text_put_safe(&safe, text);
        text = buf_view(&safe);
    }
    if (text.len > 0)
        fwrite(text.ptr, 1, text.len, stdout);
}

void output_line(const char *format, ...) {
    AUTO_BUF struct buf text = {0};
    AUTO_BUF struct buf safe = {0};
    va_list args;
    va_start(args, format);
    buf_vprintf(&text, format, args);
    va_end(args);
    text_put_safe_line(&safe, buf_view(&text));
    puts(buf_str(&safe));
}

/* The end of a long answer would otherwise be taken for the answer to the next question. */
static void skip_rest_of_line(void) {
    for (size_t i = 0; i < ANSWER_MAX_BYTES; i++) {
        int byte = getchar();
        if (byte == EOF || byte == '\n')
            return;
    }
}

bool output_confirm(const char *question) {
    char line[16];
    printf("%s [y/N] ", question);
    if (fflush(stdout) != 0 || fgets(line, sizeof line, stdin) == NULL)
        return false;
    if (strchr(line, '\n') == NULL)
        skip_rest_of_line();
    line[strcspn(line, "\r\n")] = '\0';
    return strcasecmp(line, "y") == 0 || strcasecmp(line, "yes") == 0;
}

int output_json(struct span json, struct error *err) {
    AUTO_BUF struct buf safe = {0};
    while (json.len > 0) {
        uint32_t code = 0;
        size_t count = utf8_decode(json, &code);
        if (count == 0 || (code >= 0x7F && text_drives_a_terminal(code)))
            buf_printf(&safe, "\\u%04x", count > 0 ? code : UTF8_REPLACEMENT);
        else if (code != '\r')
            buf_add(&safe, json.ptr, count);
        json = span_skip(json, count > 0 ? count : 1);
    }
    if (buf_check(&safe, err) < 0)
        return -1;
    puts(buf_str(&safe));
    return 0;
}

int output_jtree(const cJSON *document, struct error *err) {
    AUTO_BUF struct buf text = {0};
    return jtree_print(document, true, &text, err) < 0 ? -1 : output_json(buf_view(&text), err);
}

size_t output_width(void) {
    struct winsize size = {0};
    uint64_t width = 0;
    if (!text_to_uint(span_of(env_get("COLUMNS")), UINT16_MAX, &width) || width == 0)
        width = ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
    return width > 0 && width < WIDTH_MIN ? WIDTH_MIN : (size_t)width;
}

struct size_text output_size(uint64_t bytes) {
    static const char *const units[] = {"KiB", "MiB", "GiB", "TiB"};
    struct size_text size;
    double amount = (double)bytes / 1024;
    size_t unit = 0;
    for (; amount >= 1024 && unit + 1 < COUNT_OF(units); unit++)
        amount /= 1024;
    snprintf(size.text, sizeof size.text, "%.*f %s", amount < 10 ? 1 : 0, amount, units[unit]);
    return size;
}

void table_add(struct table *table, const char *const *cells) {
    for (size_t i = 0; i < table->columns; i++) {
        AUTO_BUF struct buf safe = {0};
        text_put_safe_line(&safe, span_of(cells[i]));
        strv_add(&table->cells, buf_str(&safe));
    }
}

size_t table_width_of(const struct table *table, size_t column) {
    size_t width = 0;
    for (size_t i = column; i < table->cells.len; i += table->columns)
        if (strlen(table->cells.items[i]) > width)
            width = strlen(table->cells.items[i]);
    return width;
}

void table_print(const struct table *table) {
    size_t widths[TABLE_COLUMNS_MAX] = {0};
    if (table->columns == 0)
        return;
    for (size_t i = 0; i < table->columns; i++)
        widths[i] = table_width_of(table, i);
    bool bold = say_may_decorate(STDOUT_FILENO);
    for (size_t i = 0; i < table->cells.len; i++) {
        size_t column = i % table->columns;
        if (i == 0 && bold)
            fputs("\x1b[1m", stdout);
        if (column + 1 < table->columns)
            printf("%-*s  ", (int)widths[column], table->cells.items[i]);
        else
            printf("%s%s\n", table->cells.items[i], i == column && bold ? "\x1b[0m" : "");
    }
}

void table_free(struct table *table) {
    strv_free(&table->cells);
}
