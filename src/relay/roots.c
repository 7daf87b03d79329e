#include "relay/roots.h"

#include <ctype.h>
#include <limits.h>

#include "base/json.h"
#include "base/text.h"
#include "os/path.h"

#define URI_MAX_BYTES ((size_t)3 * PATH_MAX)
#define KEPT_MAX 1024 /* roots that add_served_folders looks at */

struct translation {
    const struct mounts *mounts;
    struct buf uri;   /* of the root at hand, in the box; empty if it is the same there */
    struct strv kept; /* the roots' paths in the box */
};

static bool decode_uri(struct span uri, struct buf *path) {
    if (span_starts(uri, "file://localhost/"))
        uri = span_skip(uri, strlen("file://localhost"));
    else if (span_starts(uri, "file:///"))
        uri = span_skip(uri, strlen("file://"));
    else
        return false;
    for (size_t i = 0; i < uri.len; i++) {
        int high = uri.ptr[i] == '%' && uri.len - i > 2 ? text_hex_value(uri.ptr[i + 1]) : -1;
        int low = high >= 0 ? text_hex_value(uri.ptr[i + 2]) : -1;
        buf_add_char(path, (char)(low >= 0 ? high << 4 | low : uri.ptr[i]));
        i += low >= 0 ? 2 : 0;
    }
    return span_find(buf_view(path), '\0') == NULL;
}

static void encode_uri(const char *path, struct buf *uri) {
    buf_add_str(uri, "file://");
    for (const unsigned char *at = (const unsigned char *)path; *at != '\0'; at++) {
        if (isalnum(*at) || strchr("/-._~", *at) != NULL)
            buf_add_char(uri, (char)*at);
        else
            buf_printf(uri, "%%%02X", *at);
    }
}

/* The path in the box, through the innermost mount that holds it. The caller frees it. */
static char *path_in_box(const struct mounts *mounts, const char *tidy) {
    AUTO_FREE char *real = path_real(tidy, NULL);
    const struct mount *best = NULL;
    for (size_t i = 0; real != NULL && i < mounts->len; i++) {
        const struct mount *mount = &mounts->items[i];
        if (path_below(real, mount->source) != NULL &&
            (best == NULL || strlen(mount->source) > strlen(best->source)))
            best = mount;
    }
    return best != NULL ? text_format("%s%s", best->target, path_below(real, best->source)) : NULL;
}

static bool keep_root(void *context, struct span root) {
    struct translation *translation = context;
    struct span written = json_get(root, "uri");
    AUTO_BUF struct buf uri = {0};
    AUTO_BUF struct buf path = {0};
    if (written.len > URI_MAX_BYTES || !json_string(written, &uri))
        return false;
    if (!decode_uri(buf_view(&uri), &path))
        return false;
    AUTO_FREE char *tidy = path_tidy("/", buf_str(&path));
    AUTO_FREE char *inside = path_in_box(translation->mounts, tidy);
    if (inside == NULL)
        return false;
    buf_clear(&translation->uri);
    if (strcmp(inside, buf_str(&path)) != 0)
        encode_uri(inside, &translation->uri);
    if (translation->kept.len < KEPT_MAX)
        strv_add(&translation->kept, inside);
    return true;
}

static void edit_root(void *context, struct splice *splice, struct span root) {
    const struct translation *translation = context;
    if (translation->uri.len > 0)
        json_put_string(splice_cut(splice, json_get(root, "uri")), buf_view(&translation->uri));
}

/* A client that gives a root inside a served folder wants the server to keep to that part. */
static bool holds_a_root(const char *folder, const struct strv *roots) {
    for (size_t i = 0; i < roots->len; i++)
        if (path_below(roots->items[i], folder) != NULL)
            return true;
    return false;
}

static void add_served_folders(struct splice *splice, struct span roots, const struct strv *folders,
                               const struct strv *kept) {
    bool needs_comma = kept->len > 0;
    for (size_t i = 0; i < folders->len; i++) {
        if (folders->items[i][0] != '/' || holds_a_root(folders->items[i], kept))
            continue;
        struct buf *out = splice_cut(splice, (struct span){span_end(roots) - 1, 0});
        buf_printf(out, "%s{\"uri\":\"", needs_comma ? "," : "");
        encode_uri(folders->items[i], out);
        buf_add_str(out, "\"}");
        needs_comma = true;
    }
}

void roots_translate(struct splice *splice, struct span answer, const struct spec *spec,
                     const struct mounts *mounts) {
    struct translation translation = {.mounts = mounts};
    struct span roots = json_get(answer, "roots");
    splice_filter(splice, roots, keep_root, edit_root, &translation);
    if (spec->serves_mounts && json_type(roots) == JSON_ARRAY)
        add_served_folders(splice, roots, &spec->args, &translation.kept);
    buf_free(&translation.uri);
    strv_free(&translation.kept);
}
