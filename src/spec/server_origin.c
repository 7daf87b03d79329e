#include "spec/server_origin.h"

#include <stdio.h>

#include "base/text.h"
#include "spec/values.h"

_Static_assert(SOURCE_NAME_BYTES <= NAME_MAX_BYTES + 1, "a source's name is a server's name");

static int read_from(const struct setting *from, struct source *source, struct error *err) {
    if (source_parse(from->text, from->base, source, err) < 0)
        return error_wrap(err, "%s", from->origin);
    return 0;
}

static int read_profile(const struct entry *profile, struct source *source, struct error *err) {
    const struct setting *from = layer_find(&profile->layer, "from");
    if (from != NULL)
        return read_from(from, source, err);
    source_set_builtin(source, profile->name);
    return 0;
}

static int match_profile(const struct specset *specset, const struct source *source,
                         struct server_origin *server_origin, struct error *err) {
    for (size_t i = 0; server_origin->profile == NULL && i < specset->len; i++) {
        const struct entry *profile = &specset->items[i];
        struct source known = {0};
        if (profile->kind != ENTRY_SERVER || !profile->is_builtin)
            continue;
        if (read_profile(profile, &known, err) < 0)
            return -1;
        if (source_same_package(&known, source))
            server_origin->profile = profile;
    }
    return 0;
}

static int trace_entry(const struct specset *specset, const struct entry *entry,
                       struct server_origin *server_origin, struct source *source,
                       struct error *err) {
    const struct setting *from = entry->is_builtin ? NULL : layer_find(&entry->layer, "from");
    memcpy(server_origin->name, entry->name, sizeof server_origin->name);
    server_origin->entry = entry->is_builtin ? NULL : entry;
    if (from != NULL && source_is_meant(from->text))
        return read_from(from, source, err) < 0
                   ? -1
                   : match_profile(specset, source, server_origin, err);
    server_origin->profile =
        specset_find(specset, ENTRY_SERVER, from != NULL ? from->text : entry->name, true);
    if (server_origin->profile != NULL)
        return read_profile(server_origin->profile, source, err);
    if (from == NULL)
        return error_set(err, "%s: server '%s' needs a `from:` line, such as `from: shell`",
                         entry->origin, entry->name);
    struct suggestion near = {.word = from->text};
    for (size_t i = 0; i < specset->len; i++)
        if (specset->items[i].kind == ENTRY_SERVER && specset->items[i].is_builtin)
            suggestion_consider(&near, specset->items[i].name);
    if (near.best != NULL)
        return error_set(err, "%s: '%s' is not a built-in server; did you mean '%s'?", from->origin,
                         from->text, near.best);
    return error_set(err,
                     "%s: '%s' is not a built-in server (`mcp-box list` shows them); a package is "
                     "written npm:NAME or pypi:NAME",
                     from->origin, from->text);
}

static const struct setting *last_setting(const struct server_origin *server_origin,
                                          const struct layer *flags, const char *key) {
    const struct setting *setting = flags != NULL ? layer_find(flags, key) : NULL;
    if (setting == NULL && server_origin->entry != NULL)
        setting = layer_find(&server_origin->entry->layer, key);
    if (setting == NULL && server_origin->profile != NULL)
        setting = layer_find(&server_origin->profile->layer, key);
    return setting;
}

static int read_options(const struct server_origin *server_origin, const struct layer *flags,
                        struct source *source, struct error *err) {
    const struct setting *scripts = last_setting(server_origin, flags, "install_scripts");
    if (scripts != NULL && value_bool(scripts->text, &source->install_scripts, err) < 0)
        return error_wrap(err, "%s", scripts->origin);
    if (scripts != NULL && source->install_scripts && source->kind != SOURCE_NPM &&
        source->kind != SOURCE_PYPI && source->kind != SOURCE_GIT)
        return error_set(err, "%s is for npm:, pypi: and git: sources; drop it", scripts->origin);
    const struct setting *bin = last_setting(server_origin, flags, "bin");
    if (bin == NULL)
        return 0;
    if (source->kind == SOURCE_BUILTIN)
        return error_set(err,
                         "%s is for packages and images; in a built-in's box, name a command "
                         "after --",
                         bin->origin);
    if (bin->text[0] == '\0')
        return error_set(err, "%s: the program's name is empty", bin->origin);
    return (source->bin = strdup(bin->text)) != NULL ? 0 : error_no_memory(err);
}

int server_origin_trace(const struct specset *specset, const char *server,
                        const struct layer *flags, struct server_origin *server_origin,
                        struct source *source, struct error *err) {
    *server_origin = (struct server_origin){0};
    if (source_is_meant(server)) {
        if (source_parse(server, NULL, source, err) < 0 ||
            match_profile(specset, source, server_origin, err) < 0)
            return -1;
        source_name(source, server_origin->name);
    } else {
        const struct entry *entry = specset_require(specset, ENTRY_SERVER, server, err);
        if (entry == NULL || trace_entry(specset, entry, server_origin, source, err) < 0)
            return -1;
    }
    return read_options(server_origin, flags, source, err);
}
