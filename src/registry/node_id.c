#include "registry/node_id.h"

#include <stdio.h>

#include "base/file.h"
#include "base/text.h"
#include "os/dirs.h"
#include "os/sha256.h"
#include "spec/reference.h"

#define TAIL_BYTES (64 * KIB)
#define HEX_BYTES ((size_t)2 * SHA256_DIGEST_LENGTH)
#define CONFIG_MARK "[{\"Config\":\"blobs/sha256/"

static int keep_tail(void *context, struct span bytes, struct error *err) {
    struct buf *tail = context;
    if (tail->len > 2 * TAIL_BYTES)
        buf_keep_last(tail, TAIL_BYTES);
    buf_add_span(tail, bytes);
    return buf_check(tail, err);
}

/* Only an export names the config. Its manifest.json comes after the layers, so the last mark is
 * the engine's, whatever the layers hold. */
static void read_from_export(const struct engine *engine, const struct image *image,
                             struct buf *hex) {
    AUTO_BUF struct buf tail = {0};
    struct engine_call call = {.consume = keep_tail, .context = &tail};
    if (engine_call(engine, &call, NULL, "/images/%s/get", image->tag) < 0)
        return;
    for (struct span rest = buf_view(&tail); rest.len > 0; rest = span_skip(rest, 1)) {
        if (!span_starts(rest, CONFIG_MARK))
            continue;
        buf_clear(hex);
        buf_add_span(hex, span_head(span_skip(rest, strlen(CONFIG_MARK)), HEX_BYTES));
    }
}

bool node_id_set(const struct engine *engine, bool may_export, struct image *image) {
    if (!image_has_containerd_id(image) || engine_is_podman(engine))
        return true;
    AUTO_FREE char *name = text_format("registry/%s.config", sha256_of(span_of(image->id)).hex);
    AUTO_FREE char *path = dirs_prepare(DIR_CACHE, name, NULL);
    AUTO_BUF struct buf hex = {0};
    bool is_kept = path != NULL && file_read(path, HEX_BYTES, &hex, NULL) == 0 &&
                   reference_is_sha256(buf_view(&hex));
    if (!is_kept && may_export)
        read_from_export(engine, image, &hex);
    if (!reference_is_sha256(buf_view(&hex)))
        return false;
    if (!is_kept && path != NULL)
        (void)file_replace(path, buf_view(&hex), 0600, NULL);
    snprintf(image->id, sizeof image->id, "sha256:%s", buf_str(&hex));
    return true;
}
