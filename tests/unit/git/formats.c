/* The readers of what a box writes in its git folder. */
#include <zlib.h>

#include "git/names.h"
#include "git/object_format.h"
#include "git/refs.h"
#include "unit/unit.h"

#define ID "0123456789abcdef0123456789abcdef01234567"

static void put_deflated(struct span bytes, struct buf *out) {
    uLongf len = compressBound(bytes.len);
    ck_assert_int_eq(
        compress((Bytef *)buf_reserve(out, len), &len, (const Bytef *)bytes.ptr, bytes.len), Z_OK);
    buf_grew(out, len);
}

TEST(every_spelling_of_a_git_folder_is_unsafe) {
    static const char *const unsafe[] = {"",
                                         "/a",
                                         "a/",
                                         "a//b",
                                         "a/../b",
                                         ".",
                                         ".git",
                                         "a/.GiT/config",
                                         ".git. ",
                                         "GIT~1",
                                         ".git::$INDEX_ALLOCATION",
                                         ".g\u200cit",
                                         "a\\.git\\x"};
    static const char *const safe[] = {".gitignore", "a/git", "...", "a:b", "\xff", ".github/x"};
    for (size_t i = 0; i < COUNT_OF(unsafe); i++)
        ck_assert_msg(!names_is_safe_path(span_of(unsafe[i])), "%s", unsafe[i]);
    for (size_t i = 0; i < COUNT_OF(safe); i++)
        ck_assert_msg(names_is_safe_path(span_of(safe[i])), "%s", safe[i]);
}

TEST(a_loose_object_unpacks_whole_or_not_at_all) {
    for (int i = 0; i < 100; i++) {
        AUTO_BUF struct buf body = {0};
        AUTO_BUF struct buf plain = {0};
        AUTO_BUF struct buf file = {0};
        AUTO_BUF struct buf whole = {0};
        AUTO_BUF struct buf cut = {0};
        git_object_t type;
        random_bytes(&body, random_below(40 * KIB));
        buf_printf(&plain, "blob %zu%c", body.len, '\0');
        buf_add_span(&plain, buf_view(&body));
        put_deflated(buf_view(&plain), &file);
        ck_assert_int_eq(object_unpack(buf_view(&file), &type, &whole, NULL), 0);
        ck_assert(type == GIT_OBJECT_BLOB && span_equals(buf_view(&whole), buf_view(&body)));
        ck_assert_int_eq(
            object_unpack(span_head(buf_view(&file), random_below(file.len)), &type, &cut, NULL),
            -1);
    }
}

TEST(a_small_delta_that_claims_a_huge_result_is_refused) {
    AUTO_BUF struct buf pack = {0};
    struct error err;
    uint64_t bytes = 0;
    buf_add(&pack, "PACK\0\0\0\2\0\0\0\1\x66\x01", 14); /* one offset delta of six bytes */
    put_deflated(span_of("\x01\x80\x80\x80\x80\x7f"), &pack);
    ck_assert_int_eq(pack_measure(buf_view(&pack), &bytes, &err), -1);
    assert_contains(err.text, "over 256 MiB");
}

TEST(packed_refs_yield_only_names_that_may_cross) {
    AUTO_REFS struct refs refs = {0};
    AUTO_BUF struct buf text = {0};
    git_libgit2_init();
    refs_parse_packed(span_of("# pack-refs\n" ID " refs/tags/v\n^" ID "\n" ID " refs/replace/x\n" ID
                              " refs/heads/../../config\n" ID " HEAD\nabc refs/heads/short\n" ID
                              " refs/heads/a"),
                      &refs);
    refs_put_stored(&refs, &text);
    assert_span(buf_view(&text), ID " refs/heads/a\n" ID " refs/tags/v\n");
}
