#include "lock/enforce.h"

#include "base/json.h"
#include "base/text.h"
#include "lock/hidden.h"
#include "lock/lock_file.h"
#include "lock/permissions.h"
#include "os/shell_word.h"
#include "spec/grant_list.h"
#include "spec/image_options.h"

#define REFUSED_SHOWN_BYTES 500 /* so that the fix still fits in the error */
#define PERMISSIONS_MAX 65536   /* of one server; each takes some 300 bytes once it is read */

static void put_file_flag(const struct specset *specset, struct buf *words) {
    if (!specset->is_project)
        return;
    buf_add_str(words, " -f ");
    shell_word_put(words, specset->spec_path);
}

/* Ends the message in `err` with the command that mends it. */
static int ask_to_lock(const struct specset *specset, struct error *err) {
    AUTO_BUF struct buf flag = {0};
    put_file_flag(specset, &flag);
    return error_set(err, "%.700s; to accept that, run `mcp-box lock%s`", error_text(err),
                     buf_str(&flag));
}

/* The spec's own entry for the server, if a lock applies to it. Otherwise NULL. */
static const struct entry *find_locked(const struct specset *specset, const char *server) {
    return specset->has_lock ? specset_find(specset, ENTRY_SERVER, server, false) : NULL;
}

/* Also appends the server's entry in the lock to `locked`. */
static int take_pin(const struct specset *specset, const struct entry *own, struct source *source,
                    struct buf *locked, struct error *err) {
    if (lock_entry(specset, own->name, locked, err) < 0)
        return -1;
    if (locked->len == 0) {
        error_format(err, "refusing to run '%s': it is not in the lock", own->name);
        return ask_to_lock(specset, err);
    }
    struct span from = json_get(buf_view(locked), "from");
    if (!json_string_is(from, lock_from(own))) {
        error_format(err, "refusing to run '%s': it is now from %s, and was locked from %.*s",
                     own->name, lock_from(own), SPAN_ARG(json_string_inside(from)));
        return ask_to_lock(specset, err);
    }
    if (!source_suits_pin(source, json_get(buf_view(locked), "pin"))) {
        error_format(err,
                     "refusing to run '%s': its `with`, `python` or `build_from` is not what it "
                     "was locked with",
                     own->name);
        return ask_to_lock(specset, err);
    }
    if (source->kind == SOURCE_BUILTIN)
        return 0;
    AUTO_BUF struct buf words = {0};
    shell_word_put(&words, own->name);
    put_file_flag(specset, &words);
    source->locked_as = buf_take(&words);
    source->pin = text_copy(json_get(buf_view(locked), "pin"));
    return 0;
}

int lock_pin(const struct specset *specset, const char *server, struct source *source,
             struct error *err) {
    AUTO_BUF struct buf locked = {0};
    const struct entry *own = find_locked(specset, server);
    return own != NULL ? take_pin(specset, own, source, &locked, err) : 0;
}

/* False for any other value, and for a string with a NUL, which would pass for its beginning. */
static bool read_string(struct span value, struct buf *text) {
    return json_string(value, text) && strlen(buf_str(text)) == text->len;
}

void lock_read_permissions(struct span locked, struct grants *permitted) {
    struct json_cursor at = json_items(json_get(locked, "permissions"));
    for (struct span item; permitted->len < PERMISSIONS_MAX && json_next_item(&at, &item);) {
        AUTO_BUF struct buf text = {0};
        if (read_string(item, &text))
            permission_read(buf_str(&text), permitted);
    }
}

/* To drop a host's rules asks for no new grant if a wider one reaches that host. */
static void list_lost_rules(const struct spec *spec, const struct grants *permitted,
                            struct buf *refused) {
    AUTO_GRANTS struct grants wanted = {0};
    grants_list(spec, &wanted);
    for (size_t i = 0; i < permitted->len; i++)
        if (grants_escape_rules(&wanted, &permitted->items[i]))
            buf_printf(refused, "%sany request to %s", refused->len > 0 ? ", " : "",
                       permitted->items[i].subject);
}

/* The default runtime is no grant, yet it may be weaker than the one that was locked. */
static void list_lost_runtime(const struct spec *spec, const struct grants *permitted,
                              struct buf *refused) {
    for (size_t i = 0; spec->runtime == NULL && i < permitted->len; i++)
        if (permitted->items[i].kind == GRANT_RUNTIME)
            buf_printf(refused, "%sthe default runtime in place of %s",
                       refused->len > 0 ? ", " : "", permitted->items[i].subject);
}

/* What the run asks for is written as a lock would store it, and read back. That gives both sides
 * the same spelling of paths, whichever machine the lock was made on. */
static int check_permissions(const struct specset *specset, const struct entry *own,
                             const struct spec *spec, struct span locked, struct error *err) {
    AUTO_GRANTS struct grants permitted = {0};
    AUTO_STRV struct strv asked = {0};
    AUTO_BUF struct buf refused = {0};
    lock_read_permissions(locked, &permitted);
    if (permissions_write(specset, own, spec, &asked, err) < 0)
        return -1;
    for (size_t i = 0; i < asked.len; i++) {
        AUTO_GRANTS struct grants wanted = {0};
        bool is_read = permission_read(asked.items[i], &wanted);
        if (!is_read || !grants_cover(&permitted, &wanted.items[0]))
            buf_printf(&refused, "%s\"%s\"", refused.len > 0 ? ", " : "", asked.items[i]);
    }
    if (refused.len == 0)
        list_lost_rules(spec, &permitted, &refused);
    list_lost_runtime(spec, &permitted, &refused);
    lock_hidden_list_lost(locked, &spec->hide, &refused);
    if (refused.len == 0)
        return 0;
    error_format(err,
                 "refusing to run '%s' with more than the lock permits: %.*s. Drop it, or put "
                 "it in the spec",
                 spec->name, REFUSED_SHOWN_BYTES, buf_str(&refused));
    return ask_to_lock(specset, err);
}

/* `offer` has the `tools` and `instructions` of one era of the protocol. */
static void take_offer(struct locked *locked, struct span offer) {
    struct span name;
    struct span definition;
    for (struct json_cursor at = json_members(json_get(offer, "tools"));
         json_next_member(&at, &name, &definition);) {
        AUTO_BUF struct buf text = {0};
        if (read_string(name, &text))
            strv_add(&locked->tools, buf_str(&text));
        strv_add(&locked->digests, sha256_of(definition).hex);
    }
    struct span instructions = json_get(offer, "instructions");
    if (instructions.ptr != NULL)
        strv_add(&locked->digests, sha256_of(instructions).hex);
}

int lock_resolve(const struct specset *specset, const char *server,
                 const struct overrides *overrides, struct spec *spec, struct error *err) {
    AUTO_BUF struct buf locked = {0};
    const struct entry *own = find_locked(specset, server);
    if (resolve_without_lock(specset, server, overrides, spec, err) < 0)
        return -1;
    if (own == NULL)
        return 0;
    if (take_pin(specset, own, &spec->source, &locked, err) < 0)
        return -1;
    if (check_permissions(specset, own, spec, buf_view(&locked), err) < 0)
        return -1;
    spec->locked.is_locked = true;
    take_offer(&spec->locked, buf_view(&locked));
    take_offer(&spec->locked, json_get(buf_view(&locked), "modern"));
    return 0;
}
