#include "lazy/cache.h"

#include <stdio.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "image/get.h"
#include "lazy/code_state.h"
#include "os/dirs.h"
#include "os/env.h"
#include "os/time_zone.h"
#include "spec/describe.h"

#define CACHE_FOLDER "answers"
#define FORMAT "1"
#define FILTERS "2" /* raised when the relay begins to keep more out of an answer */
#define FILE_MAX_BYTES (CACHE_ANSWER_MAX_BYTES + KIB)
#define FOLDER_MAX_FILES 1024
#define FOLDER_MAX_BYTES (64 * MIB)
#define FINGERPRINT_DIGITS 4

static void put_all(struct buf *text, const struct strv *items) {
    for (size_t i = 0; i < items->len; i++)
        json_put_str(text, items->items[i]);
    buf_add_char(text, '\n');
}

/* Enough to notice that a secret is another, and too little to test a guess against. A command is
 * not run, as it may ask for a password. */
static void put_fingerprint(struct buf *text, const struct secret_ref *secret) {
    struct stat status;
    if (secret->from == SECRET_FROM_ENV)
        buf_printf(text, "%.*s", FINGERPRINT_DIGITS,
                   sha256_of(span_of(env_or(secret->where, ""))).hex);
    else if (secret->from == SECRET_FROM_FILE && stat(secret->where, &status) == 0)
        buf_printf(text, "%lld %lld %lld", (long long)status.st_ino, (long long)status.st_size,
                   (long long)status.st_mtime);
    buf_add_char(text, '\n');
}

/* The image's tag stands for its recipe, or for the source and the lock's pin. */
static int put_folder_key(struct buf *text, const struct spec *spec, struct error *err) {
    AUTO_JTREE cJSON *described = spec_describe_exactly(spec);
    AUTO_IMAGE struct image image = {0};
    if (image_find_source(NULL, &spec->source, &image, err) < 0)
        return -1;
    if (jtree_print(described, false, text, err) < 0)
        return -1;
    buf_printf(text, "\n" FORMAT " " FILTERS " " MCP_BOX_VERSION " %s\n", image.tag);
    if (code_state_put(spec, text, err) < 0)
        return -1;
    put_all(text, &spec->env);
    AUTO(time_zone_free) struct time_zone zone = {0}; /* a tool's description may name it */
    time_zone_of_host(&zone);
    buf_add_span(text, span_of(zone.name));
    put_all(text, &spec->locked.tools);
    put_all(text, &spec->locked.digests);
    for (size_t i = 0; i < spec->secrets.len; i++)
        put_fingerprint(text, &spec->secrets.items[i]);
    return buf_check(text, err);
}

static char *path_of(const struct cache *cache, const struct cache_key *key) {
    return cache->folder != NULL ? text_format("%s/%.32s.%s.json", cache->folder, key->digest.hex,
                                               cache_key_topic(key))
                                 : NULL;
}

static bool is_fresh(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && (int64_t)(time(NULL) - status.st_mtime) < CACHE_MAX_AGE_S;
}

static bool get_answer(void *context, const struct cache_key *key, struct buf *storage,
                       struct answer *answer) {
    const struct cache *cache = context;
    AUTO_FREE char *path = path_of(cache, key);
    struct span kept;
    if (path == NULL || !is_fresh(path) || file_read(path, FILE_MAX_BYTES, storage, NULL) < 0)
        return false;
    if (json_parse(buf_view(storage), &kept, NULL) < 0)
        return false;
    bool is_one_line = span_find(kept, '\n') == NULL && span_find(kept, '\r') == NULL;
    bool fits_image =
        cache->image[0] == '\0' || json_string_is(json_get(kept, "image"), cache->image);
    if (!is_one_line || !fits_image || !span_is(json_get(kept, "version"), FORMAT))
        return false;
    *answer = answer_of(&(struct mcp_message){.result = json_get(kept, "result"),
                                              .error = json_get(kept, "error")});
    return answer_is_lasting(key, *answer);
}

/* Each new client adds answers, as does each new cursor, so a full folder starts again. */
static void empty_if_full(const char *folder) {
    AUTO_STRV struct strv paths = {0};
    uint64_t bytes = 0;
    (void)dirs_list_paths(folder, "", &paths, NULL);
    for (size_t i = 0; i < paths.len; i++) {
        struct stat status;
        bytes += lstat(paths.items[i], &status) == 0 ? (uint64_t)status.st_size : 0;
    }
    if (paths.len < FOLDER_MAX_FILES && bytes < FOLDER_MAX_BYTES)
        return;
    for (size_t i = 0; i < paths.len; i++)
        (void)unlink(paths.items[i]);
}

static void put_answer(void *context, const struct cache_key *key, struct answer answer) {
    const struct cache *cache = context;
    AUTO_FREE char *path = path_of(cache, key);
    if (path == NULL || dirs_create(cache->folder, 0700, false, NULL) < 0)
        return;
    AUTO_BUF struct buf text = {0};
    buf_add_str(&text, "{\"version\":" FORMAT ",\"image\":");
    json_put_str(&text, cache->image);
    buf_add_str(&text, answer.is_error ? ",\"error\":" : ",\"result\":");
    buf_add_span(&text, answer.value);
    buf_add_str(&text, "}\n");
    if (access(path, F_OK) < 0)
        empty_if_full(cache->folder);
    if (file_replace(path, buf_view(&text), 0600, NULL) < 0)
        (void)unlink(path);
}

static void drop_answer(void *context, const struct cache_key *key) {
    AUTO_FREE char *path = path_of(context, key);
    if (path != NULL)
        (void)unlink(path);
}

void cache_open(struct cache *cache) {
    *cache = (struct cache){
        .ops = {.get = get_answer, .put = put_answer, .drop = drop_answer, .context = cache}};
}

void cache_follow(struct cache *cache, const struct spec *spec) {
    cache_close(cache);
    AUTO_BUF struct buf key = {0};
    char name[sizeof CACHE_FOLDER + NAME_MAX_BYTES + sizeof(struct digest)];
    if (put_folder_key(&key, spec, NULL) < 0)
        return;
    snprintf(name, sizeof name, CACHE_FOLDER "/%s-%.32s", spec->name,
             sha256_of(buf_view(&key)).hex);
    cache->folder = dirs_path(DIR_CACHE, name, NULL);
}

bool cache_has_any(const struct cache *cache) {
    return cache->folder != NULL && is_fresh(cache->folder);
}

void cache_close(struct cache *cache) {
    free(cache->folder);
    cache->folder = NULL;
}

int cache_prune(bool is_dry_run, struct strv *names, struct error *err) {
    AUTO_STRV struct strv all = {0};
    AUTO_FREE char *top = dirs_path(DIR_CACHE, CACHE_FOLDER, err);
    if (top == NULL || dirs_list(top, "", &all, err) < 0)
        return -1;
    for (size_t i = 0; i < all.len; i++) {
        AUTO_FREE char *folder = text_format("%s/%s", top, all.items[i]);
        if (is_fresh(folder))
            continue;
        if (!is_dry_run)
            dirs_remove(folder);
        strv_add(names, all.items[i]);
    }
    return 0;
}
