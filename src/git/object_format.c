#include "git/object_format.h"

#define ZLIB_CONST
#include <zlib.h>

#include "base/strv.h"
#include "base/text.h"
#include "git/names.h"

#define CHUNK_BYTES (16 * KIB)
#define LOOSE_HEADER_MAX_BYTES 32
#define PACK_HEADER_BYTES 12
#define DELTA_HEADER_MAX_BYTES 20
#define MORE_BIT 0x80U /* in a byte of a number: another follows */

static int too_large(struct error *err) {
    return error_refuse(err, "it has a file of over %zu MiB", OBJECT_MAX_BYTES / MIB);
}

/* Takes one zlib stream off `input`, and appends the first `keep_bytes` of it. Returns its unpacked
 * size, or -1 if it is damaged. Stops once that has passed `max_bytes`. */
static int64_t inflate_stream(struct span *input, size_t max_bytes, size_t keep_bytes,
                              struct buf *out) {
    z_stream stream = {.next_in = (const Bytef *)input->ptr, .avail_in = (uInt)input->len};
    if (inflateInit(&stream) != Z_OK)
        out_of_memory();
    int status = Z_OK;
    while (status == Z_OK && stream.total_out <= max_bytes) {
        char chunk[CHUNK_BYTES];
        stream.next_out = (Bytef *)chunk;
        stream.avail_out = sizeof chunk;
        status = inflate(&stream, Z_NO_FLUSH);
        buf_add(out, chunk, min_size(sizeof chunk - stream.avail_out, keep_bytes - out->len));
    }
    *input = span_skip(*input, stream.total_in);
    inflateEnd(&stream);
    return status == Z_STREAM_END || status == Z_OK ? (int64_t)stream.total_out : -1;
}

/* The header is "TYPE SIZE" and a NUL. */
int object_unpack(struct span file, git_object_t *type, struct buf *contents, struct error *err) {
    size_t max_bytes = OBJECT_MAX_BYTES + LOOSE_HEADER_MAX_BYTES;
    int64_t size = inflate_stream(&file, max_bytes, max_bytes, contents);
    if (size > (int64_t)max_bytes)
        return too_large(err);
    const char *end = span_find(span_head(buf_view(contents), LOOSE_HEADER_MAX_BYTES), '\0');
    if (size < 0 || end == NULL)
        return error_refuse(err, "an object is damaged");
    AUTO_FREE char *name = text_copy(text_before(contents->data, " "));
    *type = git_object_string2type(name);
    if (!git_object_typeisloose(*type))
        return error_refuse(err, "an object is of no known type");
    struct span body = span_between(end + 1, span_end(buf_view(contents)));
    buf_keep_last(contents, body.len);
    return 0;
}

/* Takes a line "KEY ID" off the text, if that comes next. */
static bool take_link(struct span *text, const char *key, git_object_t type,
                      struct object_links *links) {
    struct span rest = *text;
    struct span line;
    git_oid id;
    if (!text_split(&rest, '\n', &line) || !span_starts(line, key) ||
        !oid_parse(span_skip(line, strlen(key)), &id))
        return false;
    *ARRAY_ADD(links->items, links->len) = (struct object_link){id, type};
    *text = rest;
    return true;
}

static int list_commit_links(struct span text, struct object_links *links, struct error *err) {
    if (!take_link(&text, "tree ", GIT_OBJECT_TREE, links))
        return error_refuse(err, "a commit has no tree");
    while (take_link(&text, "parent ", GIT_OBJECT_COMMIT, links))
        continue;
    return span_starts(text, "author ") ? 0 : error_refuse(err, "a commit has no author");
}

static git_object_t type_of_mode(struct span mode) {
    if (span_is(mode, "40000"))
        return GIT_OBJECT_TREE;
    if (span_is(mode, "160000"))
        return GIT_OBJECT_COMMIT;
    bool is_blob = span_is(mode, "100644") || span_is(mode, "100755") || span_is(mode, "120000");
    return is_blob ? GIT_OBJECT_BLOB : GIT_OBJECT_INVALID;
}

static int check_unique(struct strv *names, struct error *err) {
    strv_sort(names);
    for (size_t i = 1; i < names->len; i++)
        if (strcmp(names->items[i - 1], names->items[i]) == 0)
            return error_refuse(err, "a folder has '%s' twice", names->items[i]);
    return 0;
}

/* An entry is "MODE NAME", a NUL and a raw ID. A gitlink names a commit of another repository. */
static int list_tree_links(struct span text, struct object_links *links, struct error *err) {
    AUTO_STRV struct strv names = {0};
    for (struct span name, mode; text_split(&text, '\0', &name);) {
        struct object_link link = {.type = GIT_OBJECT_INVALID};
        if (text_split(&name, ' ', &mode))
            link.type = type_of_mode(mode);
        if (link.type == GIT_OBJECT_INVALID || text.len < OID_RAW_BYTES)
            return error_refuse(err, "a tree is damaged");
        if (span_find(name, '/') != NULL || !names_is_safe_path(name))
            return error_refuse(err, "it has the unsafe name '%.*s'", SPAN_ARG(name));
        strv_add_span(&names, name);
        git_oid_fromraw(&link.id, (const unsigned char *)text.ptr);
        text = span_skip(text, OID_RAW_BYTES);
        if (link.type != GIT_OBJECT_COMMIT)
            *ARRAY_ADD(links->items, links->len) = link;
    }
    return check_unique(&names, err);
}

int object_list_links(git_object_t type, struct span contents, struct object_links *links,
                      struct error *err) {
    if (type == GIT_OBJECT_COMMIT)
        return list_commit_links(contents, links, err);
    if (type == GIT_OBJECT_TREE)
        return list_tree_links(contents, links, err);
    if (type == GIT_OBJECT_TAG && !take_link(&contents, "object ", GIT_OBJECT_ANY, links))
        return error_refuse(err, "a tag names nothing");
    return 0;
}

static unsigned take_byte(struct span *input) {
    unsigned byte = input->len > 0 ? (unsigned char)input->ptr[0] : 0;
    *input = span_skip(*input, 1);
    return byte;
}

/* Seven bits a byte, lowest first. One that is too long to fit gives UINT32_MAX. */
static uint64_t take_number(struct span *input) {
    uint64_t number = 0;
    bool fits = true;
    for (unsigned shift = 0, byte = MORE_BIT; byte & MORE_BIT; shift += 7) {
        byte = take_byte(input);
        fits &= shift < 35;
        number |= fits ? (uint64_t)(byte & ~MORE_BIT) << shift : 0;
    }
    return fits ? number : UINT32_MAX;
}

/* Takes an entry off a pack, and returns the size of the object that it makes, or -1. */
static int64_t take_pack_entry(struct span *pack) {
    unsigned first = take_byte(pack);
    uint64_t stated = (first & 0x0f) | (first & MORE_BIT ? take_number(pack) << 4 : 0);
    git_object_t type = (git_object_t)(first >> 4 & 7);
    if (stated > OBJECT_MAX_BYTES)
        return (int64_t)stated;
    if (type == GIT_OBJECT_OFS_DELTA)
        take_number(pack);
    if (type == GIT_OBJECT_REF_DELTA)
        *pack = span_skip(*pack, OID_RAW_BYTES);
    AUTO_BUF struct buf head = {0};
    if (inflate_stream(pack, stated, DELTA_HEADER_MAX_BYTES, &head) != (int64_t)stated)
        return -1;
    if (type != GIT_OBJECT_OFS_DELTA && type != GIT_OBJECT_REF_DELTA)
        return (int64_t)stated;
    struct span delta = buf_view(&head); /* its base's size, and then its result's */
    take_number(&delta);
    uint64_t made = take_number(&delta);
    return (int64_t)(made > stated ? made : stated);
}

int pack_measure(struct span pack, uint64_t *bytes, struct error *err) {
    if (pack.len < PACK_HEADER_BYTES || !span_starts(pack, "PACK"))
        return error_refuse(err, "a pack is damaged");
    uint32_t count = 0;
    pack = span_skip(pack, PACK_HEADER_BYTES - sizeof count);
    for (size_t i = 0; i < sizeof count; i++)
        count = count << 8 | take_byte(&pack);
    if (count > IMPORT_MAX_OBJECTS)
        return error_refuse(err, "a pack has over %d objects", IMPORT_MAX_OBJECTS);
    for (; count > 0; count--) {
        int64_t size = take_pack_entry(&pack);
        if (size < 0)
            return error_refuse(err, "a pack is damaged");
        if (size > (int64_t)OBJECT_MAX_BYTES)
            return too_large(err);
        *bytes += (uint64_t)size;
        if (*bytes > IMPORT_MAX_BYTES)
            return error_refuse(err, "its packs hold over %d GiB", (int)(IMPORT_MAX_BYTES >> 30));
    }
    return 0;
}
