#include "image/repack.h"

#include <archive.h>
#include <archive_entry.h>
#include <stdio.h>

#include "base/text.h"
#include "image/inventory.h"
#include "os/jtree.h"
#include "os/tar.h"
#include "unit/unit.h"

#define TAG "localhost/mcp-box/test:1"
#define LAYER "the layer's bytes"

struct input {
    struct span rest;
    bool fails_at_end;
};

static ssize_t read_in_pieces(void *context, char *bytes, size_t capacity, struct error *err) {
    struct input *input = context;
    struct span piece = span_head(input->rest, min_size(capacity, 1 + random_below(3000)));
    if (piece.len == 0)
        return input->fails_at_end ? error_set(err, "the producer failed") : 0;
    memcpy(bytes, piece.ptr, piece.len);
    input->rest = span_skip(input->rest, piece.len);
    return (ssize_t)piece.len;
}

/* Whatever the input, a manifest has to come out if and only if all went well. */
static int run(struct input input, struct buf *out, struct error *err) {
    struct repack_request request = {TAG, "nix", read_in_pieces, &input};
    struct repack *repack = repack_open(&request, err);
    ck_assert_ptr_nonnull(repack);
    char bytes[700];
    ssize_t count;
    buf_clear(out);
    while ((count = repack_read(repack, bytes, 1 + random_below(sizeof bytes), err)) > 0)
        buf_add(out, bytes, (size_t)count);
    repack_close(repack);
    ck_assert_int_eq(memmem(buf_str(out), out->len, TAG, strlen(TAG)) != NULL, count == 0);
    return (int)count;
}

/* "NAME=CONTENTS\n" for each file. */
static void unpack(const struct buf *tar, struct buf *out) {
    struct archive *archive = archive_read_new();
    archive_read_support_format_tar(archive);
    ck_assert_int_eq(archive_read_open_memory(archive, tar->data, tar->len), ARCHIVE_OK);
    for (struct archive_entry *entry; archive_read_next_header(archive, &entry) == ARCHIVE_OK;) {
        char bytes[4096];
        la_ssize_t count = archive_read_data(archive, bytes, sizeof bytes);
        buf_printf(out, "%s=%.*s\n", archive_entry_pathname(entry), (int)count, bytes);
    }
    archive_read_free(archive);
}

struct parts {
    const char *manifest;
    const char *layer;
    const char *layer_name;
    int layers_listed;
};

static void make_archive(struct parts parts, struct buf *out) {
    AUTO_BUF struct buf config = {0};
    buf_add_str(&config,
                "{\"CONFIG\":{\"OnBuild\":[\"RUN x\"]},\"config\":{\"onbuild\":[\"RUN x\"],"
                "\"Labels\":{\"mcp-box.source\":\"forged\",\"a\":\"b\"}},"
                "\"rootfs\":{\"diff_ids\":[");
    for (int i = 0; i == 0 || i < parts.layers_listed; i++)
        buf_printf(&config, "%s\"sha256:%s\"", i > 0 ? "," : "", sha256_of(span_of(LAYER)).hex);
    buf_add_str(&config, "]}}");
    AUTO_FREE char *config_name = text_format("%s.json", sha256_of(buf_view(&config)).hex);
    const char *layer_name = parts.layer_name != NULL ? parts.layer_name : "./one/layer.tar";
    AUTO_FREE char *manifest =
        text_format("[{\"Config\":\"%s\",\"RepoTags\":[\"victim:latest\"],\"Layers\":[\"%s\"%s]}]",
                    config_name, layer_name, parts.layers_listed == 2 ? ",\"two/layer.tar\"" : "");
    const struct tar_entry entries[] = {
        {.path = layer_name, .bytes = span_of(parts.layer != NULL ? parts.layer : LAYER)},
        {.path = config_name, .bytes = buf_view(&config)},
        {.path = "manifest.json", .bytes = span_of(parts.manifest ? parts.manifest : manifest)},
        {.path = "two/layer.tar", .link_target = "../one/layer.tar"},
        {.path = "loop", .link_target = "loop"},
        {.path = "index.json", .bytes = span_of("{\"names\":\"victim:latest\"}")},
    };
    struct error err;
    ck_assert_int_eq(tar_write(entries, COUNT_OF(entries), out, &err), 0);
}

static int run_parts(struct parts parts, struct buf *files, struct error *err) {
    AUTO_BUF struct buf archive = {0};
    AUTO_BUF struct buf out = {0};
    make_archive(parts, &archive);
    if (run((struct input){.rest = buf_view(&archive)}, &out, err) < 0)
        return -1;
    unpack(&out, files);
    return 0;
}

TEST(only_our_names_tag_and_label_reach_the_engine) {
    AUTO_BUF struct buf files = {0};
    struct error err;
    ck_assert_int_eq(run_parts((struct parts){.layers_listed = 2}, &files, &err), 0);
    assert_contains(buf_str(&files), "file-0=" LAYER "\n");
    assert_contains(buf_str(&files),
                    "]},\"config\":{\"Labels\":{\"a\":\"b\",\"mcp-box.source\":\"nix\"}}}\n");
    assert_contains(buf_str(&files), "\nconfig.json={\"rootfs\":");
    assert_span(span_of(strstr(buf_str(&files), "\nmanifest.json=")),
                "\nmanifest.json=[{\"Config\":\"config.json\",\"RepoTags\":[\"" TAG
                "\"],\"Layers\":[\"file-0\",\"file-0\"]}]\n");
    ck_assert_ptr_null(strstr(buf_str(&files), "index.json="));
}

TEST(an_archive_that_does_not_add_up_is_refused) {
    static const char zeros[] = "blobs/sha256/00000000000000000000000000000000"
                                "00000000000000000000000000000000";
    static const struct {
        struct parts parts;
        const char *cause;
    } cases[] = {
        {{.layer = "other bytes"}, "the layer 'one/layer.tar' does not match its digest"},
        {{.layer = "\x1f\x8b gzip", .layer_name = zeros}, "does not match its digest"},
        {{.layers_listed = 3}, "do not list the same layers"},
        {{.manifest = "[]"}, "exactly one image"},
        {{.manifest = "[{},{}]"}, "exactly one image"},
        {{.manifest = "[{"}, "is not JSON"},
        {{.manifest = "[{\"Config\":\"../../etc/passwd\"}]"}, "it has no '../../etc/passwd'"},
        {{.manifest = "[{\"Config\":\"loop\"}]"}, "it has no 'loop'"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_BUF struct buf files = {0};
        struct error err;
        ck_assert_int_eq(run_parts(cases[i].parts, &files, &err), -1);
        assert_contains(err.text, cases[i].cause);
    }
}

TEST(a_compressed_layer_is_checked_by_its_name) {
    static const char layer[] = "\x1f\x8b gzip";
    AUTO_FREE char *name = text_format("blobs/sha256/%s", sha256_of(span_of(layer)).hex);
    AUTO_BUF struct buf files = {0};
    struct error err;
    ck_assert_int_eq(run_parts((struct parts){.layer = layer, .layer_name = name}, &files, &err),
                     0);
}

TEST(a_cut_before_the_manifest_ends_or_a_failed_producer_gives_no_manifest) {
    AUTO_BUF struct buf archive = {0};
    AUTO_BUF struct buf out = {0};
    struct error err;
    make_archive((struct parts){0}, &archive);
    const char *in_manifest = memmem(archive.data, archive.len, "victim", 6);
    for (size_t len = 0; len < (size_t)(in_manifest - archive.data); len += 32) {
        struct input input = {.rest = span_head(buf_view(&archive), len)};
        ck_assert_int_eq(run(input, &out, &err), -1);
    }
    ck_assert_int_eq(run((struct input){buf_view(&archive), true}, &out, &err), -1);
    ck_assert_str_eq(err.text, "the producer failed");
}

TEST(no_changed_byte_of_a_layer_or_its_settings_gets_through) {
    AUTO_BUF struct buf archive = {0};
    AUTO_BUF struct buf out = {0};
    make_archive((struct parts){0}, &archive);
    for (size_t start = 512; start <= 1536; start += 1024) {
        for (char *byte = archive.data + start; *byte != '\0'; byte++) {
            struct error err;
            *byte ^= 1;
            ck_assert_int_eq(run((struct input){.rest = buf_view(&archive)}, &out, &err), -1);
            assert_contains(err.text, "does not match its digest");
            *byte ^= 1;
        }
    }
}

TEST(each_compression_is_read) {
    int (*const filters[])(struct archive *) = {
        archive_write_add_filter_gzip, archive_write_add_filter_xz, archive_write_add_filter_zstd,
        archive_write_add_filter_bzip2};
    AUTO_BUF struct buf archive = {0};
    AUTO_BUF struct buf out = {0};
    make_archive((struct parts){0}, &archive);
    for (size_t i = 0; i < COUNT_OF(filters); i++) {
        char packed[16 * KIB];
        size_t len = 0;
        struct archive *writer = archive_write_new();
        struct archive_entry *entry = archive_entry_new();
        archive_entry_set_filetype(entry, AE_IFREG);
        ck_assert_int_eq(filters[i](writer), ARCHIVE_OK);
        archive_write_set_format_raw(writer);
        archive_write_open_memory(writer, packed, sizeof packed, &len);
        archive_write_header(writer, entry);
        archive_write_data(writer, archive.data, archive.len);
        archive_write_free(writer);
        archive_entry_free(entry);
        struct error err;
        ck_assert_uint_lt(len, archive.len / 4);
        ck_assert_int_eq(run((struct input){.rest = {packed, len}}, &out, &err), 0);
    }
}

TEST(too_many_files_are_refused) {
    static struct tar_entry entries[INVENTORY_MAX_FILES + 1];
    for (size_t i = 0; i < COUNT_OF(entries); i++)
        entries[i].path = "file";
    AUTO_BUF struct buf archive = {0};
    AUTO_BUF struct buf out = {0};
    struct error err;
    ck_assert_int_eq(tar_write(entries, COUNT_OF(entries), &archive, &err), 0);
    ck_assert_int_eq(run((struct input){.rest = buf_view(&archive)}, &out, &err), -1);
    assert_contains(err.text, "over 1024 files");
}
