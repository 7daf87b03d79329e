#include "git/refs.h"

#include <errno.h>

#include "base/text.h"
#include "git/files.h"
#include "git/library.h"

#define REF_NAME_MAX_BYTES 1024
#define LOOSE_REFS_MAX 50000 /* files and folders */
#define PACKED_MAX_BYTES (64 * MIB)
#define STASH_LOG_MAX_BYTES (4 * MIB)
#define SYMBOLIC_PREFIX "ref: "

static const char *const namespaces[] = {REF_BRANCHES, "refs/tags/", "refs/notes/", "refs/remotes/",
                                         REF_KEPT};

static bool is_listed_name(struct span name) {
    if (name.len > REF_NAME_MAX_BYTES || span_find(name, '\0') != NULL)
        return false;
    bool is_inside = false;
    for (size_t i = 0; i < COUNT_OF(namespaces); i++)
        is_inside |= span_starts(name, namespaces[i]);
    AUTO_FREE char *text = text_copy(name);
    int is_valid = 0;
    return is_inside && git_reference_name_is_valid(&is_valid, text) == 0 && is_valid;
}

static void add(struct refs *refs, struct span name, struct span value) {
    struct ref ref = {text_copy(name), text_copy(value), refs->len};
    *ARRAY_ADD(refs->items, refs->len) = ref;
}

static int compare_names(const void *a, const void *b) {
    return strcmp(((const struct ref *)a)->name, ((const struct ref *)b)->name);
}

static int compare_names_and_order(const void *a, const void *b) {
    int by_name = compare_names(a, b);
    if (by_name != 0)
        return by_name;
    return ((const struct ref *)a)->order < ((const struct ref *)b)->order ? -1 : 1;
}

/* Of several with one name, the first that was read stays. */
static void sort(struct refs *refs) {
    if (refs->len == 0)
        return;
    qsort(refs->items, refs->len, sizeof *refs->items, compare_names_and_order);
    size_t kept = 1;
    for (size_t i = 1; i < refs->len; i++) {
        if (compare_names(&refs->items[kept - 1], &refs->items[i]) != 0) {
            refs->items[kept++] = refs->items[i];
            continue;
        }
        free(refs->items[i].name);
        free(refs->items[i].value);
    }
    refs->len = kept;
}

void refs_parse_packed(struct span text, struct refs *refs) {
    for (struct span line; text_split(&text, '\n', &line);) {
        struct span hex;
        git_oid id;
        if (text_split(&line, ' ', &hex) && oid_parse(hex, &id) && is_listed_name(line))
            add(refs, line, span_of(oid_text_of(&id).hex));
    }
    sort(refs);
}

void refs_parse_stored(struct span text, struct refs *refs) {
    for (struct span line, value; text_split(&text, '\n', &line);)
        if (text_split(&line, ' ', &value) && line.len > 0)
            add(refs, line, value);
    sort(refs);
}

void refs_put_stored(const struct refs *refs, struct buf *out) {
    for (size_t i = 0; i < refs->len; i++)
        buf_printf(out, "%s %s\n", refs->items[i].value, refs->items[i].name);
}

/* Only HEAD is listed if it is symbolic. Another such ref, as origin/HEAD is, is left out. */
static void add_loose(struct refs *refs, const char *name, struct span text) {
    git_oid id;
    text = text_trim(text);
    struct span target = span_skip(text, strlen(SYMBOLIC_PREFIX));
    bool is_symbolic = span_starts(text, SYMBOLIC_PREFIX);
    if (is_symbolic && strcmp(name, "HEAD") != 0)
        return;
    if (is_symbolic && span_starts(target, REF_BRANCHES) && is_listed_name(target))
        add(refs, span_of(name), target);
    else
        add(refs, span_of(name), span_of(oid_parse(text, &id) ? oid_text_of(&id).hex : ""));
}

/* Adds the ref that the file `name` holds. False if that is a folder. */
static bool read_loose(int top, const char *name, struct refs *refs) {
    AUTO_BUF struct buf text = {0};
    if (files_read(top, name, (size_t)2 * REF_NAME_MAX_BYTES, &text, NULL) == 0)
        add_loose(refs, name, buf_view(&text));
    else if (errno == EISDIR)
        return false;
    else if (errno != ENOENT)
        add(refs, span_of(name), span_of(""));
    return true;
}

static void stamp(struct stamps *stamps, int top, const char *path) {
    if (stamps != NULL)
        stamps_add(stamps, top, path);
}

static int read_all_loose(int top, struct refs *refs, struct stamps *stamps, struct error *err) {
    AUTO_STRV struct strv folders = {0};
    size_t room = LOOSE_REFS_MAX;
    for (size_t i = 0; i < COUNT_OF(namespaces); i++)
        strv_add_span(&folders, (struct span){namespaces[i], strlen(namespaces[i]) - 1});
    for (size_t i = 0; i < folders.len; i++) {
        AUTO_STRV struct strv names = {0};
        stamp(stamps, top, folders.items[i]);
        if (files_list(top, folders.items[i], room, &names) < 0 && errno != ENOENT)
            return errno == EFBIG
                       ? error_refuse(err,
                                      "there are over %d loose refs; run `git pack-refs --all`",
                                      LOOSE_REFS_MAX)
                       : error_refuse(err, "cannot list %s: %s", folders.items[i], strerror(errno));
        room -= names.len;
        for (size_t j = 0; j < names.len; j++) {
            AUTO_FREE char *name = text_format("%s/%s", folders.items[i], names.items[j]);
            if (is_listed_name(span_of(name)) && !read_loose(top, name, refs))
                strv_add(&folders, name);
        }
    }
    return 0;
}

static int read_if_present(int top, const char *path, size_t max_bytes, struct buf *text,
                           struct error *err) {
    if (files_read(top, path, max_bytes, text, NULL) == 0 || errno == ENOENT)
        return 0;
    return error_refuse(err, "cannot read %s: %s", path, strerror(errno));
}

/* A line of the log is "OLD NEW ...". Yields NEW, and takes the line off. */
static bool next_stash_entry(struct span *log, struct oid_text *entry) {
    git_oid id;
    for (struct span line; text_split(log, '\n', &line);) {
        if (oid_parse(span_head(span_skip(line, OID_HEX_BYTES + 1), OID_HEX_BYTES), &id)) {
            *entry = oid_text_of(&id);
            return true;
        }
    }
    return false;
}

static int read_stash(int top, struct refs *refs, struct error *err) {
    AUTO_BUF struct buf text = {0};
    if (read_if_present(top, REF_STASH_LOG, STASH_LOG_MAX_BYTES, &text, err) < 0)
        return -1;
    struct span log = buf_view(&text);
    for (struct oid_text entry; next_stash_entry(&log, &entry);) {
        AUTO_FREE char *name = text_format(REF_STASH_ENTRY "%s", entry.hex);
        add(refs, span_of(name), span_of(entry.hex));
    }
    return 0;
}

/* git packs a ref before it removes its file, so the files are read first. */
int refs_read(struct git_folders folders, struct refs *refs, struct stamps *stamps,
              struct error *err) {
    AUTO_BUF struct buf packed = {0};
    stamp(stamps, folders.own, ".");
    if (folders.common != folders.own)
        stamp(stamps, folders.common, ".");
    stamp(stamps, folders.common, "refs");
    stamp(stamps, folders.common, REF_STASH_LOG);
    read_loose(folders.own, "HEAD", refs);
    read_loose(folders.own, "MERGE_HEAD", refs);
    if (read_all_loose(folders.common, refs, stamps, err) < 0)
        return -1;
    if (read_stash(folders.common, refs, err) < 0)
        return -1;
    if (read_if_present(folders.common, "packed-refs", PACKED_MAX_BYTES, &packed, err) < 0)
        return -1;
    refs_parse_packed(buf_view(&packed), refs);
    return 0;
}

static int write_loose(int top, const char *name, const char *value) {
    if (value == NULL || value[0] == '\0')
        return files_remove(top, name);
    bool is_symbolic = span_starts(span_of(value), REF_BRANCHES);
    AUTO_FREE char *text = text_format("%s%s\n", is_symbolic ? SYMBOLIC_PREFIX : "", value);
    return files_write(top, name, span_of(text), NULL);
}

static int copy_stash(int top, struct git_folders source) {
    AUTO_BUF struct buf text = {0};
    if (read_if_present(source.common, REF_STASH_LOG, STASH_LOG_MAX_BYTES, &text, NULL) < 0)
        return -1;
    struct oid_text newest = {""};
    for (struct span log = buf_view(&text); next_stash_entry(&log, &newest);)
        continue;
    int result = text.len > 0 ? files_write(top, REF_STASH_LOG, buf_view(&text), NULL)
                              : files_remove(top, REF_STASH_LOG);
    return result < 0 ? -1 : write_loose(top, REF_STASH, newest.hex);
}

static bool is_packable(const struct ref *ref) {
    return span_starts(span_of(ref->name), "refs/");
}

static int write_packed(int top, const struct refs *now, const struct refs *wanted) {
    AUTO_BUF struct buf text = {0};
    for (const struct ref *ref = wanted->items; ref < wanted->items + wanted->len; ref++)
        if (is_packable(ref) && ref->value[0] != '\0')
            buf_printf(&text, "%s %s\n", ref->value, ref->name);
    if (files_write(top, "packed-refs", buf_view(&text), NULL) < 0)
        return -1;
    for (size_t i = 0; i < now->len; i++) {
        const struct ref *ref = &now->items[i];
        bool is_outdated = !ref_values_equal(ref->value, refs_value(wanted, ref->name));
        if (is_packable(ref) && is_outdated && files_remove(top, ref->name) < 0)
            return -1;
    }
    return 0;
}

int refs_write(int top, const struct refs *now, const struct refs *wanted,
               struct git_folders source, struct error *err) {
    static const char *const heads[] = {"HEAD", "MERGE_HEAD"};
    if (write_packed(top, now, wanted) < 0)
        return error_errno(err, "cannot write the box's refs");
    if (copy_stash(top, source) < 0)
        return error_errno(err, "cannot write the box's stash");
    for (size_t i = 0; i < COUNT_OF(heads); i++) {
        const char *value = refs_value(wanted, heads[i]);
        if (!ref_values_equal(value, refs_value(now, heads[i])) &&
            write_loose(top, heads[i], value) < 0)
            return error_errno(err, "cannot write the box's %s", heads[i]);
    }
    return 0;
}

const char *refs_value(const struct refs *refs, const char *name) {
    if (refs->len == 0)
        return NULL;
    const struct ref *found = bsearch(&(struct ref){.name = (char *)name}, refs->items, refs->len,
                                      sizeof *refs->items, compare_names);
    return found != NULL ? found->value : NULL;
}

bool ref_values_equal(const char *a, const char *b) {
    return a == NULL || b == NULL ? a == b : strcmp(a, b) == 0;
}

bool refs_equal(const struct refs *a, const struct refs *b) {
    for (size_t i = 0; i < a->len; i++)
        if (!ref_values_equal(a->items[i].value, refs_value(b, a->items[i].name)))
            return false;
    return a->len == b->len;
}

void refs_free(struct refs *refs) {
    for (size_t i = 0; i < refs->len; i++) {
        free(refs->items[i].name);
        free(refs->items[i].value);
    }
    free(refs->items);
    *refs = (struct refs){0};
}
