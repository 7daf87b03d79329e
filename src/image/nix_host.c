#include "image/nix_host.h"

#include "base/file.h"
#include "base/text.h"
#include "image/nix.h"

#define MACHINES_MAX_BYTES MIB
#define MACHINES_MAX_DEPTH 4 /* of files that name further files */

static const cJSON *setting(const cJSON *settings, const char *name) {
    return jtree_get(jtree_get(settings, name), "value");
}

static bool list_has(const cJSON *list, const char *system) {
    AUTO_STRV struct strv names = {0};
    jtree_read_strings(list, &names);
    return strv_has(&names, system);
}

static bool machines_build(struct span machines, const char *system, int depth);

/* An entry is "ADDRESS SYSTEMS ...", or "@FILE" for a file of more entries. */
static bool entry_builds(struct span entry, const char *system, int depth) {
    if (!span_starts(entry, "@"))
        return span_contains(entry, system);
    AUTO_FREE char *path = text_copy(text_trim(span_skip(entry, 1)));
    AUTO_BUF struct buf machines = {0};
    if (depth == MACHINES_MAX_DEPTH || file_read(path, MACHINES_MAX_BYTES, &machines, NULL) < 0)
        return false;
    return machines_build(buf_view(&machines), system, depth + 1);
}

static bool machines_build(struct span machines, const char *system, int depth) {
    for (struct span line, entries; text_split(&machines, '\n', &line);) {
        if (!text_split(&line, '#', &entries))
            continue;
        for (struct span entry; text_split(&entries, ';', &entry);)
            if (entry_builds(text_trim(entry), system, depth))
                return true;
    }
    return false;
}

/* Such as the Linux builder that Determinate Nix has on macOS. */
static bool external_builder_builds(const cJSON *builders, const char *system) {
    const cJSON *builder;
    cJSON_ArrayForEach(builder, builders) {
        if (list_has(jtree_get(builder, "systems"), system))
            return true;
    }
    return false;
}

enum nix_ability nix_host_ability_in(const cJSON *settings, const char *system) {
    const char *own = cJSON_GetStringValue(setting(settings, "system"));
    if (own == NULL)
        return strcmp(system, OWN_NIX_SYSTEM) == 0 ? NIX_NATIVE : NIX_BUILDER;
    if (strcmp(own, system) == 0)
        return NIX_NATIVE;
    bool has_builder =
        list_has(setting(settings, "extra-platforms"), system) ||
        external_builder_builds(setting(settings, "external-builders"), system) ||
        machines_build(span_of(cJSON_GetStringValue(setting(settings, "builders"))), system, 0);
    return has_builder ? NIX_BUILDER : NIX_NO_BUILDER;
}

enum nix_ability nix_host_ability(const char *system) {
    AUTO_STRV struct strv words = {0};
    strv_add(&words, "show-config");
    strv_add(&words, "--json");
    AUTO_JTREE cJSON *settings = nix_ask(&words, NULL);
    return nix_host_ability_in(settings, system);
}
