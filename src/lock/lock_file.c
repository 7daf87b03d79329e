#include "lock/lock_file.h"

#include "base/canonical.h"
#include "base/text.h"
#include "lock/hidden.h"

#define REFUSED_SHOWN_BYTES 500

static int blame_lock_file(const struct specset *specset, struct error *err) {
    return error_set(err, "cannot read %s: %.500s; restore it, or delete it and lock again",
                     specset->lock_path, error_text(err));
}

/* Finds the member `name`, and fails if there are two: another reader might take the other. */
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
    struct span text = text_without_bom(buf_view(&specset->lock_text));
    struct span root;
    if (json_parse(text, &root, err) < 0 || find_only(root, "servers", servers, err) < 0)
        return blame_lock_file(specset, err);
    if (!span_is(json_get(root, "version"), LOCK_VERSION))
        return error_set(err,
                         "%s is not a lock of version " LOCK_VERSION "; upgrade mcp-box, or "
                         "delete it and lock again",
                         specset->lock_path);
    if (json_type(*servers) == JSON_OBJECT)
        return 0;
    error_format(err, "it has no servers");
    return blame_lock_file(specset, err);
}

static bool leaves_its_folder(struct span string) {
    AUTO_BUF struct buf text = {0};
    json_string(string, &text);
    struct span rest = buf_view(&text);
    rest = span_skip(rest, span_starts(rest, "file:") ? strlen("file:") : 0);
    bool leaves = span_starts(rest, "/") || span_find(rest, '\\') != NULL;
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
    if (!lock_hidden_is_proper(entry))
        return error_set(err, "'%s' has no proper \"hide\"", name);
    return check_places(json_get(json_get(entry, "pin"), "packages"), name, err);
}

int lock_entry(const struct specset *specset, const char *name, struct buf *entry,
               struct error *err) {
    struct span servers;
    struct span found;
    if (lock_servers(specset, &servers, err) < 0)
        return -1;
    if (find_only(servers, name, &found, err) < 0)
        return blame_lock_file(specset, err);
    if (found.ptr == NULL)
        return 0;
    if (check_entry(found, name, err) < 0)
        return blame_lock_file(specset, err);
    if (canonical_put(entry, found, err) < 0)
        return blame_lock_file(specset, err);
    return 0;
}

const char *lock_from(const struct entry *server) {
    const struct choice *from = layer_find(&server->layer, "from");
    return from != NULL ? from->text : server->name;
}
