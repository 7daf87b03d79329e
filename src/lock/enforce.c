#include "lock/enforce.h"

#include "base/json.h"
#include "lock/lock_file.h"
#include "os/shell_word.h"
#include "spec/grants.h"

#define REFUSED_SHOWN_BYTES 500

/* Ends the message in `err` with the command that mends it. */
static int ask_to_lock(const struct specset *specset, struct error *err) {
    AUTO_BUF struct buf flag = {0};
    if (specset->is_project) {
        buf_add_str(&flag, " -f ");
        shell_word_put(&flag, specset->spec_path);
    }
    return error_set(err, "%.700s; to accept that, run `mcp-box lock%s`", error_text(err),
                     buf_str(&flag));
}

/* 1 with the entry, 0 if no lock applies, or -1. */
static int take_pin(const struct specset *specset, const struct entry *own, struct source *source,
                    struct buf *entry, struct error *err) {
    if (!specset->has_lock || own == NULL)
        return 0;
    if (lock_entry(specset, own->name, entry, err) < 0)
        return -1;
    if (entry->len == 0) {
        error_format(err, "refusing to run '%s': it is not in the lock", own->name);
        return ask_to_lock(specset, err);
    }
    struct span from = json_get(buf_view(entry), "from");
    if (!json_string_is(from, lock_from(own))) {
        error_format(err, "refusing to run '%s': it is now from %s, and was locked from %.*s",
                     own->name, lock_from(own), SPAN_ARG(json_string_inside(from)));
        return ask_to_lock(specset, err);
    }
    struct span pin = json_get(buf_view(entry), "pin");
    if (source->kind != SOURCE_BUILTIN && (source->pin = strndup(pin.ptr, pin.len)) == NULL)
        return error_no_memory(err);
    return 1;
}

int lock_pin(const struct specset *specset, const char *server, struct source *source,
             struct error *err) {
    AUTO_BUF struct buf entry = {0};
    const struct entry *own = specset_find(specset, ENTRY_SERVER, server, false);
    return take_pin(specset, own, source, &entry, err) < 0 ? -1 : 0;
}

/* A string with a NUL in it would pass for its beginning. */
static void add_string(struct strv *list, struct span string) {
    AUTO_BUF struct buf text = {0};
    if (json_string(string, &text) && strlen(buf_str(&text)) == text.len)
        strv_add(list, buf_str(&text));
    list->failed |= text.failed;
}

static int check_permissions(const struct specset *specset, const struct entry *own,
                             const struct spec *spec, struct span entry, struct error *err) {
    AUTO_STRV struct strv approved = {0};
    AUTO_STRV struct strv asked = {0};
    AUTO_BUF struct buf refused = {0};
    struct span item;
    for (struct json_cursor at = json_items(json_get(entry, "permissions"));
         json_next_item(&at, &item);)
        add_string(&approved, item);
    if (strv_check(&approved, err) < 0 || grants_list(specset, own, spec, &asked, err) < 0)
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

int lock_resolve(const struct specset *specset, const char *server,
                 const struct overrides *overrides, struct spec *spec, struct error *err) {
    if (resolve_without_lock(specset, server, overrides, spec, err) < 0)
        return -1;
    const struct entry *own = specset_find(specset, ENTRY_SERVER, server, false);
    AUTO_BUF struct buf entry = {0};
    int found = take_pin(specset, own, &spec->source, &entry, err);
    if (found <= 0)
        return found;
    if (check_permissions(specset, own, spec, buf_view(&entry), err) < 0)
        return -1;
    spec->approved.is_locked = true;
    approve(&spec->approved, buf_view(&entry));
    approve(&spec->approved, json_get(buf_view(&entry), "modern"));
    return strv_check(&spec->approved.tools, err) < 0 ? -1
                                                      : strv_check(&spec->approved.digests, err);
}
