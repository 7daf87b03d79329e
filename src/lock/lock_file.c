#include "lock/lock_file.h"

#include <errno.h>
#include <sys/stat.h>

#include "base/canonical.h"
#include "base/file.h"
#include "base/text.h"
#include "os/shell_word.h"
#include "spec/grants.h"

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"
#define REFUSED_SHOWN_BYTES 500

int lock_load(struct specset *specset, struct error *err) {
    const char *path = specset->lock_path;
    struct stat status;
    if (lstat(path, &status) < 0)
        return errno == ENOENT || errno == ENOTDIR ? 0 : error_errno(err, "cannot read %s", path);
    /* A project's link could lead to any file of the user's. */
    if ((!specset->is_project && stat(path, &status) < 0) || !S_ISREG(status.st_mode))
        return error_set(err, "%s is not a plain file; remove it, and lock again", path);
    specset->has_lock = true;
    return file_read(path, LOCK_MAX_BYTES, &specset->lock_text, err);
}

static int blame(const struct specset *specset, struct error *err) {
    return error_set(err, "cannot read %s: %.500s; restore it, or delete it and lock again",
                     specset->lock_path, err->text);
}

/* Fails if there are two. */
static int find_only(struct span object, const char *name, struct span *found, struct error *err) {
    struct span key;
    struct span value;
    *found = SPAN_NONE;
    for (struct json_cursor at = json_members(object); json_next_member(&at, &key, &value);) {
        if (!json_string_is(key, name))
            continue;
        if (found->ptr != NULL)
            return error_set(err, "the key \"%s\" is there twice", name);
        *found = value;
    }
    return 0;
}

int lock_servers(const struct specset *specset, struct span *servers, struct error *err) {
    *servers = SPAN_NONE;
    if (!specset->has_lock)
        return 0;
    struct span text = buf_view(&specset->lock_text);
    struct span root;
    if (span_starts(text, BYTE_ORDER_MARK))
        text = span_skip(text, strlen(BYTE_ORDER_MARK));
    if (json_parse(text, &root, err) < 0 || find_only(root, "servers", servers, err) < 0)
        return blame(specset, err);
    if (!span_is(json_get(root, "version"), LOCK_VERSION))
        return error_set(err,
                         "%s is not a lock of version " LOCK_VERSION "; upgrade mcp-box, or "
                         "delete it and lock again",
                         specset->lock_path);
    if (json_type(*servers) == JSON_OBJECT)
        return 0;
    error_format(err, "it has no servers");
    return blame(specset, err);
}

static bool leaves_its_folder(struct span string) {
    AUTO_BUF struct buf text = {0};
    json_string(string, &text);
    struct span rest = buf_view(&text);
    rest = span_skip(rest, span_starts(rest, "file:") ? strlen("file:") : 0);
    bool leaves = text.failed || span_starts(rest, "/") || span_find(rest, '\\') != NULL;
    for (struct span step; !leaves && text_split(&rest, '/', &step);)
        leaves = span_is(step, "..");
    return leaves;
}

/* npm unpacks and links where these say. Outside the server's folder that could replace a program
 * that the build runs, with the engine's network and without anybody's approval. */
static int check_places(struct span packages, const char *name, struct error *err) {
    struct span place;
    struct span package;
    for (struct json_cursor at = json_members(packages); json_next_member(&at, &place, &package);)
        if (leaves_its_folder(place) || leaves_its_folder(json_get(package, "resolved")))
            return error_set(err, "'%s' has a package outside its folder, %.*s", name,
                             SPAN_ARG(span_head(place, REFUSED_SHOWN_BYTES)));
    return 0;
}

static int check_entry(struct span entry, const char *name, struct error *err) {
    static const struct {
        const char *key;
        enum json_type type;
    } required[] = {{"from", JSON_STRING},
                    {"pin", JSON_OBJECT},
                    {"permissions", JSON_ARRAY},
                    {"tools", JSON_OBJECT}};
    for (size_t i = 0; i < COUNT_OF(required); i++)
        if (json_type(json_get(entry, required[i].key)) != required[i].type)
            return error_set(err, "'%s' has no proper \"%s\"", name, required[i].key);
    return check_places(json_get(json_get(entry, "pin"), "packages"), name, err);
}

int lock_entry(const struct specset *specset, const char *name, struct buf *entry,
               struct error *err) {
    struct span servers;
    struct span found;
    if (lock_servers(specset, &servers, err) < 0)
        return -1;
    if (find_only(servers, name, &found, err) < 0 ||
        (found.ptr != NULL &&
         (check_entry(found, name, err) < 0 || canonical_put(entry, found, err) < 0)))
        return blame(specset, err);
    return 0;
}

const char *lock_from(const struct entry *server) {
    const struct setting *from = layer_find(&server->layer, "from");
    return from != NULL ? from->text : server->name;
}

/* Ends the message in `err` with the command that mends it. */
static int ask_to_lock(const struct specset *specset, struct error *err) {
    AUTO_BUF struct buf flag = {0};
    if (specset->is_project) {
        buf_add_str(&flag, " -f ");
        shell_word_put(&flag, specset->spec_path);
    }
    return error_set(err, "%.700s; to accept that, run `mcp-box lock%s`", err->text,
                     buf_str(&flag));
}

/* 1 with the entry, 0 if no lock applies, or -1. */
static int take_pin(const struct specset *specset, const struct server_origin *server_origin,
                    struct source *source, struct buf *entry, struct error *err) {
    if (!specset->has_lock || server_origin->entry == NULL)
        return 0;
    if (lock_entry(specset, server_origin->name, entry, err) < 0)
        return -1;
    if (entry->len == 0) {
        error_format(err, "refusing to run '%s': it is not in the lock", server_origin->name);
        return ask_to_lock(specset, err);
    }
    struct span from = json_get(buf_view(entry), "from");
    if (!json_string_is(from, lock_from(server_origin->entry))) {
        error_format(err, "refusing to run '%s': it is now from %s, and was locked from %.*s",
                     server_origin->name, lock_from(server_origin->entry),
                     SPAN_ARG(json_string_inside(from)));
        return ask_to_lock(specset, err);
    }
    struct span pin = json_get(buf_view(entry), "pin");
    if (source->kind != SOURCE_BUILTIN && (source->pin = strndup(pin.ptr, pin.len)) == NULL)
        return error_no_memory(err);
    return 1;
}

int lock_pin(const struct specset *specset, const struct server_origin *server_origin,
             struct source *source, struct error *err) {
    AUTO_BUF struct buf entry = {0};
    return take_pin(specset, server_origin, source, &entry, err) < 0 ? -1 : 0;
}

/* A string with a NUL in it would pass for its beginning. */
static void add_string(struct strv *list, struct span string) {
    AUTO_BUF struct buf text = {0};
    if (json_string(string, &text) && strlen(buf_str(&text)) == text.len)
        strv_add(list, buf_str(&text));
    list->failed |= text.failed;
}

static int check_permissions(const struct specset *specset,
                             const struct server_origin *server_origin, const struct spec *spec,
                             struct span entry, struct error *err) {
    AUTO_STRV struct strv approved = {0};
    AUTO_STRV struct strv asked = {0};
    AUTO_BUF struct buf refused = {0};
    struct span item;
    for (struct json_cursor at = json_items(json_get(entry, "permissions"));
         json_next_item(&at, &item);)
        add_string(&approved, item);
    if (strv_check(&approved, err) < 0 ||
        grants_list(specset, server_origin->entry, spec, &asked, err) < 0)
        return -1;
    for (size_t i = 0; i < asked.len; i++)
        if (!grants_cover(&approved, asked.items[i]))
            buf_printf(&refused, "%s\"%s\"", refused.len > 0 ? ", " : "", asked.items[i]);
    if (refused.len == 0)
        return buf_check(&refused, err);
    error_format(err,
                 "refusing to run '%s' with more than the lock permits: %.*s. Drop it, or put "
                 "it in the spec",
                 spec->name, REFUSED_SHOWN_BYTES, buf_str(&refused));
    return ask_to_lock(specset, err);
}

static void approve(struct locked *approved, struct span offer) {
    struct span name;
    struct span definition;
    for (struct json_cursor at = json_members(json_get(offer, "tools"));
         json_next_member(&at, &name, &definition);) {
        add_string(&approved->tools, name);
        strv_add(&approved->digests, sha256_of(definition).hex);
    }
    struct span instructions = json_get(offer, "instructions");
    if (instructions.ptr != NULL)
        strv_add(&approved->digests, sha256_of(instructions).hex);
}

int lock_apply(const struct specset *specset, const struct server_origin *server_origin,
               struct spec *spec, struct error *err) {
    AUTO_BUF struct buf entry = {0};
    int found = take_pin(specset, server_origin, &spec->source, &entry, err);
    if (found <= 0)
        return found;
    if (check_permissions(specset, server_origin, spec, buf_view(&entry), err) < 0)
        return -1;
    spec->approved.is_locked = true;
    approve(&spec->approved, buf_view(&entry));
    approve(&spec->approved, json_get(buf_view(&entry), "modern"));
    return strv_check(&spec->approved.tools, err) < 0 ? -1
                                                      : strv_check(&spec->approved.digests, err);
}
