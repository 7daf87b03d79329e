/* What a box can write in its git folder: packed refs, objects, packs, an index and paths. */
#include "fuzz/fuzz.h"
#include "git/index_format.h"
#include "git/names.h"
#include "git/object_format.h"
#include "git/refs.h"

static void read_refs(struct span input) {
    AUTO_REFS struct refs refs = {0};
    AUTO_REFS struct refs again = {0};
    AUTO_BUF struct buf stored = {0};
    refs_parse_packed(input, &refs);
    for (size_t i = 0; i < refs.len; i++)
        require(span_starts(span_of(refs.items[i].name), "refs/") &&
                strstr(refs.items[i].name, "..") == NULL);
    refs_put_stored(&refs, &stored);
    refs_parse_stored(buf_view(&stored), &again);
    require(refs_equal(&refs, &again));
}

static void read_objects(struct span input) {
    static const git_object_t types[] = {GIT_OBJECT_COMMIT, GIT_OBJECT_TREE, GIT_OBJECT_TAG};
    AUTO_BUF struct buf contents = {0};
    struct object_links links = {0};
    git_object_t type;
    uint64_t bytes = 0;
    if (object_unpack(input, &type, &contents, NULL) == 0)
        require(git_object_typeisloose(type));
    for (size_t i = 0; i < COUNT_OF(types); i++)
        (void)object_list_links(types[i], input, &links, NULL);
    require(links.len <= input.len / OID_RAW_BYTES);
    free(links.items);
    if (pack_measure(input, &bytes, NULL) == 0)
        require(bytes <= IMPORT_MAX_BYTES);
}

static void read_index(struct span input) {
    AUTO_BUF struct buf once = {0};
    AUTO_BUF struct buf twice = {0};
    if (index_strip(input, &once, NULL) < 0)
        return;
    require(once.len <= input.len && index_strip(buf_view(&once), &twice, NULL) == 0);
    require(span_equals(buf_view(&once), buf_view(&twice)));
}

FUZZ(input) {
    static bool is_started;
    is_started = is_started || git_libgit2_init() > 0;
    read_refs(input);
    read_objects(input);
    read_index(input);
    if (names_is_safe_path(input))
        require(!span_contains(input, "/../") && !span_starts(input, ".git/"));
}
