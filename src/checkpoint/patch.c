#include "checkpoint/patch.h"

#include "base/text.h"
#include "checkpoint/compare.h"
#include "git/library.h"

#define TEXT_MAX_BYTES (8 * MIB) /* bounds the time and memory that comparing lines takes */
#define BINARY_SNIFF_BYTES 8000  /* as in git */

#define BOLD "1"
#define RED "31"
#define GREEN "32"
#define CYAN "36"

struct writer {
    struct patch_style style;
    struct buf *out;
    struct patch_counts *counts;
};

/* `text` has no newline but, perhaps, a last one. */
static void put_line(struct writer *writer, const char *colour, const char *lead,
                     struct span text) {
    struct buf *out = writer->out;
    if (out == NULL)
        return;
    bool coloured = writer->style.colour && colour != NULL;
    text.len -= text.len > 0 && text.ptr[text.len - 1] == '\n';
    bool ends_in_return = text.len > 0 && text.ptr[text.len - 1] == '\r';
    text.len -= ends_in_return;
    if (coloured)
        buf_printf(out, "\x1b[%sm", colour);
    buf_add_str(out, lead);
    (writer->style.exact ? buf_add_span : text_put_safe)(out, text);
    buf_printf(out, "%s%s\n", coloured ? "\x1b[0m" : "", ends_in_return ? "\r" : "");
}

static void put_heading(struct writer *writer, const struct buf *heading) {
    struct span rest = buf_view(heading);
    for (struct span line; text_split(&rest, '\n', &line);)
        put_line(writer, BOLD, "", line);
}

static int on_hunk(const git_diff_delta *delta, const git_diff_hunk *hunk, void *writer) {
    (void)delta;
    put_line(writer, CYAN, "", (struct span){hunk->header, hunk->header_len});
    return 0;
}

static int on_line(const git_diff_delta *delta, const git_diff_hunk *hunk,
                   const git_diff_line *line, void *context) {
    (void)delta, (void)hunk;
    struct writer *writer = context;
    struct span text = {line->content, line->content_len};
    writer->counts->insertions += line->origin == GIT_DIFF_LINE_ADDITION;
    writer->counts->deletions += line->origin == GIT_DIFF_LINE_DELETION;
    if (line->origin == GIT_DIFF_LINE_ADDITION)
        put_line(writer, GREEN, "+", text);
    else if (line->origin == GIT_DIFF_LINE_DELETION)
        put_line(writer, RED, "-", text);
    else if (line->origin == GIT_DIFF_LINE_CONTEXT)
        put_line(writer, NULL, " ", text);
    else
        put_line(writer, NULL, "", span_of("\\ No newline at end of file"));
    return 0;
}

static unsigned git_mode(const struct item *item) {
    return item->kind == ITEM_LINK ? 0120000U : 0100000U | item->mode;
}

static void put_side(struct buf *out, const char *prefix, const char *path, const struct item *item,
                     const char *end) {
    if (item->kind == ITEM_ABSENT)
        buf_add_str(out, "/dev/null");
    else
        item_put_path(out, prefix, path);
    buf_add_str(out, end);
}

static void put_modes(struct buf *heading, const struct change *change) {
    buf_add_str(heading, "diff --git ");
    item_put_path(heading, "a/", change->path);
    buf_add_char(heading, ' ');
    item_put_path(heading, "b/", change->path);
    buf_add_char(heading, '\n');
    if (change->before.kind == ITEM_ABSENT)
        buf_printf(heading, "new file mode %o\n", git_mode(&change->after));
    else if (change->after.kind == ITEM_ABSENT)
        buf_printf(heading, "deleted file mode %o\n", git_mode(&change->before));
    else if (change->before.mode != change->after.mode)
        buf_printf(heading, "old mode %o\nnew mode %o\n", git_mode(&change->before),
                   git_mode(&change->after));
}

static bool is_binary(const struct buf *contents) {
    return contents->len > TEXT_MAX_BYTES ||
           span_find(span_head(buf_view(contents), BINARY_SNIFF_BYTES), '\0') != NULL;
}

static int read_side(struct store *store, const struct item *item, struct buf *contents,
                     struct error *err) {
    return item->kind != ITEM_ABSENT ? store_get(store, &item->id, contents, err) : 0;
}

static int write_damage(const struct change *change, struct writer *writer, struct error *err) {
    AUTO_BUF struct buf line = {0};
    buf_printf(&line,
               "Damaged in the store, but %s: ", compare_verb(&change->before, &change->after));
    item_put_path(&line, "", change->path);
    put_heading(writer, &line);
    writer->counts->is_damaged = true;
    return buf_check(&line, err);
}

/* Both sides are of one kind, or one is absent. */
static int write_contents(struct store *store, const struct change *change, struct writer *writer,
                          struct error *err) {
    AUTO_BUF struct buf old = {0};
    AUTO_BUF struct buf new = {0};
    AUTO_BUF struct buf heading = {0};
    int result = read_side(store, &change->before, &old, err);
    if (result == 0)
        result = read_side(store, &change->after, &new, err);
    if (result < 0)
        return result == OBJECT_DAMAGED ? write_damage(change, writer, err) : -1;
    bool differs = !span_equals(buf_view(&old), buf_view(&new));
    bool binary = differs && (is_binary(&old) || is_binary(&new));
    writer->counts->is_binary |= binary;
    put_modes(&heading, change);
    if (differs) {
        const char *end = strchr(change->path, ' ') != NULL ? "\t\n" : "\n";
        buf_add_str(&heading, binary ? "Binary files " : "--- ");
        put_side(&heading, "a/", change->path, &change->before, binary ? " and " : end);
        buf_add_str(&heading, binary ? "" : "+++ ");
        put_side(&heading, "b/", change->path, &change->after, binary ? " differ\n" : end);
    }
    put_heading(writer, &heading);
    git_diff_options options;
    if (!differs || binary)
        return buf_check(&heading, err);
    if (git_diff_options_init(&options, GIT_DIFF_OPTIONS_VERSION) < 0)
        return error_libgit2(err, "cannot compare files");
    options.flags = GIT_DIFF_FORCE_TEXT;
    if (git_diff_buffers(buf_str(&old), old.len, NULL, buf_str(&new), new.len, NULL, &options, NULL,
                         NULL, on_hunk, on_line, writer) < 0)
        return error_libgit2(err, "cannot compare files");
    return buf_check(&heading, err);
}

static int write_remark(const struct change *change, struct writer *writer, struct error *err) {
    const struct item *item = change->after.kind != ITEM_ABSENT ? &change->after : &change->before;
    AUTO_BUF struct buf line = {0};
    buf_printf(&line, "%s %s: ", item->kind == ITEM_FOLDER ? "Folder" : "Not covered, but",
               compare_verb(&change->before, &change->after));
    item_put_path(&line, "", change->path);
    if (item->kind != ITEM_FOLDER)
        buf_printf(&line, " (%s)", item_reason(item->kind));
    else if (change->before.kind == ITEM_FOLDER && change->after.kind == ITEM_FOLDER)
        buf_printf(&line, " (mode %04o to %04o)", change->before.mode, change->after.mode);
    put_heading(writer, &line);
    return buf_check(&line, err);
}

static int write_change(struct store *store, const struct change *change, struct writer *writer,
                        struct error *err) {
    const struct item *before = &change->before;
    const struct item *after = &change->after;
    bool comparable =
        before->kind == after->kind || before->kind == ITEM_ABSENT || after->kind == ITEM_ABSENT;
    if (!comparable) {
        struct change gone = {change->path, .before = *before};
        struct change come = {change->path, .after = *after};
        return write_change(store, &gone, writer, err) < 0
                   ? -1
                   : write_change(store, &come, writer, err);
    }
    return item_has_contents(before) || item_has_contents(after)
               ? write_contents(store, change, writer, err)
               : write_remark(change, writer, err);
}

int patch_write(struct store *store, const struct change *change, struct patch_style style,
                struct buf *out, struct patch_counts *counts, struct error *err) {
    *counts = (struct patch_counts){0};
    if (write_change(store, change, &(struct writer){style, out, counts}, err) < 0)
        return -1;
    return out != NULL ? buf_check(out, err) : 0;
}
