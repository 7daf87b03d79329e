#include "trust/reach.h"

#include <sys/stat.h>

#include "base/json.h"
#include "base/text.h"
#include "lock/lock_file.h"
#include "mounts/path_scan.h"
#include "os/caller.h"
#include "os/path.h"
#include "spec/resolve.h"

/* Mounts are compared in pairs, and every run of a project's server judges the whole file. */
#define PROJECT_MOUNTS_MAX 1024
#define REACHES_MAX 4096

struct judge {
    const struct specset *specset;
    struct reaches *reaches;
    char *folder;
    bool has_inside;      /* false for a file that lies in the home folder, or above it */
    struct strv writable; /* the real sources of all the project's writable mounts */
    size_t mount_count;
    /* What would be protected if the whole folder were mounted. */
    struct strv protected_paths;
    bool has_unknown_paths; /* some part of the folder could not be searched */
    const char *who;
};

static void add(struct judge *judge, const char *kind, const char *verb, const char *what) {
    struct reaches *reaches = judge->reaches;
    struct reach *items = reaches->len < REACHES_MAX
                              ? realloc(reaches->items, (reaches->len + 1) * sizeof *items)
                              : NULL;
    if (items == NULL) {
        reaches->failed = true;
        return;
    }
    reaches->items = items;
    struct reach *reach = &items[reaches->len++];
    *reach = (struct reach){strdup(judge->who), kind, strdup(what),
                            text_format("%s%s%s", verb, what[0] != '\0' ? " " : "", what)};
    reaches->failed |= reach->who == NULL || reach->what == NULL || reach->sentence == NULL;
}

static int judge_secret(struct judge *judge, const struct secret_ref *secret, struct error *err) {
    if (secret->from == SECRET_FROM_COMMAND) {
        add(judge, "command", "runs on your machine, outside any box:", secret->where);
    } else if (secret->from == SECRET_FROM_FILE) {
        AUTO_FREE char *real = path_real(secret->where, err);
        if (real == NULL)
            return -1;
        add(judge, "file", "gets the contents of", real);
    } else {
        add(judge, "variable", "gets your variable", secret->where);
    }
    return 0;
}

/* Dangling ones count too, which path_real leaves as they are. */
static bool passes_a_link(const char *path) {
    AUTO_BUF struct buf step = {0};
    struct stat status;
    for (buf_add_str(&step, path); step.len > 1;
         buf_truncate(&step, path_parent_len(buf_view(&step))))
        if (lstat(buf_str(&step), &status) == 0 && S_ISLNK(status.st_mode))
            return true;
    return step.failed;
}

/* The engine follows a mount's path some time after we have, and by then a running box may have
 * put a link in it. */
static bool can_be_redirected(const struct judge *judge, const char *named, const char *real) {
    AUTO_FREE char *parent = path_tidy(real, "..");
    for (size_t i = 0; i < judge->writable.len; i++)
        if (parent == NULL || path_within(parent, judge->writable.items[i]))
            return true;
    return judge->writable.len > 0 && passes_a_link(named);
}

/* Protected paths are known by their place in a folder, so a mount that starts at or inside one
 * would get round that. */
static bool may_be_protected(const struct judge *judge, const char *real) {
    const char *rest = path_below(real, judge->folder);
    struct stat status;
    if (rest == NULL || strstr(rest, "/.") != NULL)
        return true;
    if (stat(real, &status) == 0 && !S_ISDIR(status.st_mode))
        return true;
    for (size_t i = 0; i < judge->protected_paths.len; i++)
        if (path_within(real, judge->protected_paths.items[i]))
            return true;
    /* A box that has the whole folder is refused for the same gap, with the fix. */
    return judge->has_unknown_paths && rest[0] != '\0';
}

/* A name does not show all that is protected: git's config or a link may point at any folder. */
static int find_protected_paths(struct judge *judge, struct error *err) {
    bool has_whole = false;
    bool has_part = false;
    for (size_t i = 0; judge->has_inside && i < judge->writable.len; i++) {
        const char *rest = path_below(judge->writable.items[i], judge->folder);
        has_whole |= rest != NULL && rest[0] == '\0';
        has_part |= rest != NULL && rest[0] != '\0';
    }
    if (!has_whole && !has_part)
        return 0;
    struct mount whole = {judge->folder, judge->folder, true, MOUNT_PLAIN};
    struct mounts mounts = {&whole, 1};
    struct spec plain = {.protects = true};
    AUTO_PATH_SCAN struct path_scan scan = {.spec = &plain, .mounts = &mounts};
    struct error gap;
    judge->has_unknown_paths = path_scan_projects(&scan, has_part, &gap) < 0;
    strv_add_all(&judge->protected_paths, &scan.tops);
    /* Where a link leads is in the list by itself, if that is in the folder. */
    for (size_t i = 0; i < scan.paths.len; i++)
        if (!path_is_link(scan.paths.items[i]))
            strv_add(&judge->protected_paths, scan.paths.items[i]);
    return strv_check(&judge->protected_paths, err);
}

static int judge_mount(struct judge *judge, const struct mount *mount, struct error *err) {
    if (mount->role == MOUNT_DATA) {
        add(judge, "data", "keeps a data folder outside the project", "");
        return 0;
    }
    AUTO_FREE char *real = path_real(mount->source, err);
    if (real == NULL)
        return -1;
    if (!judge->has_inside || !path_within(real, judge->folder))
        add(judge, mount->writable ? "write" : "read",
            mount->writable ? "can read and change" : "can read", real);
    else if (mount->writable && may_be_protected(judge, real))
        add(judge, "write", "can change a path that may otherwise be protected:", real);
    else if (can_be_redirected(judge, mount->source, real))
        add(judge, "link", "mounts a path that a box could swap for a link to any folder:", real);
    return 0;
}

static void judge_network(struct judge *judge, const struct spec *spec) {
    if (spec->network == NETWORK_BRIDGE)
        add(judge, "bridge", "has an unfiltered network, which reaches your own", "");
    for (size_t i = 0; i < spec->hosts.len; i++) {
        const struct host_rule *rule = &spec->hosts.items[i];
        AUTO_BUF struct buf text = {0};
        host_rule_put(&text, rule);
        if (rule->may_be_private || strcmp(rule->name, HOST_INTERNAL) == 0)
            add(judge, "host", "can connect to your machine or network at", buf_str(&text));
    }
}

/* A build has the engine's network, which reaches the user's own. */
static void judge_source(struct judge *judge, const struct source *source) {
    if (source->kind == SOURCE_GIT || source->kind == SOURCE_NIX)
        add(judge, "build", "is fetched and built on your machine from", source->text);
    if (source->install_scripts)
        add(judge, "scripts", "runs install scripts, in a container that reaches your network", "");
}

static void judge_guards(struct judge *judge, const struct spec *spec) {
    if (spec->allows_sensitive_mounts)
        add(judge, "sensitive", "may mount folders that hold credentials", "");
    if (!spec->protects)
        add(judge, "unprotect", "can change every protected path, such as .git", "");
    for (size_t i = 0; i < spec->unprotect.len; i++)
        add(judge, "unprotect", "can change the protected path", spec->unprotect.items[i]);
    if (!spec->audits)
        add(judge, "audit", "keeps no audit log", "");
}

/* A lock chooses the code that gets the server's reach, so a new pin is like a changed spec. */
static int judge_pin(struct judge *judge, struct error *err) {
    struct server_origin server_origin;
    AUTO_SOURCE struct source source = {0};
    AUTO_BUF struct buf entry = {0};
    if (specset_find(judge->specset, ENTRY_SERVER, judge->who, false) == NULL)
        return 0;
    if (server_origin_trace(judge->specset, judge->who, NULL, &server_origin, &source, err) < 0 ||
        (source.kind != SOURCE_BUILTIN && lock_entry(judge->specset, judge->who, &entry, err) < 0))
        return -1;
    if (entry.len > 0)
        add(judge, "pin", "runs the code that the lock pins, which hashes to",
            sha256_of(json_get(buf_view(&entry), "pin")).hex);
    return 0;
}

static void reach_free(struct reach *reach) {
    free(reach->who);
    free(reach->what);
    free(reach->sentence);
}

static void drop_pins(struct reaches *reaches) {
    size_t kept = 0;
    for (size_t i = 0; i < reaches->len; i++) {
        if (strcmp(reaches->items[i].kind, "pin") == 0)
            reach_free(&reaches->items[i]);
        else
            reaches->items[kept++] = reaches->items[i];
    }
    reaches->len = kept;
}

int reaches_renew_pins(const struct specset *specset, struct reaches *reaches, struct error *err) {
    struct judge judge = {.specset = specset, .reaches = reaches, .who = ""};
    drop_pins(reaches);
    for (size_t i = 0, count = reaches->len; i < count; i++) {
        if (strcmp(judge.who, reaches->items[i].who) == 0)
            continue;
        judge.who = reaches->items[i].who;
        if (judge_pin(&judge, err) < 0)
            return -1;
    }
    return reaches->failed ? error_no_memory(err) : 0;
}

static int judge_spec(struct judge *judge, const struct spec *spec, struct error *err) {
    size_t count = judge->reaches->len;
    judge_source(judge, &spec->source);
    for (size_t i = 0; i < spec->secrets.len; i++)
        if (judge_secret(judge, &spec->secrets.items[i], err) < 0)
            return -1;
    for (size_t i = 0; i < spec->inherited.len; i++)
        add(judge, "variable", "gets your variable", spec->inherited.items[i]);
    for (size_t i = 0; i < spec->mounts.len; i++)
        if (judge_mount(judge, &spec->mounts.items[i], err) < 0)
            return -1;
    judge_network(judge, spec);
    judge_guards(judge, spec);
    return judge->reaches->len > count ? judge_pin(judge, err) : 0;
}

static int note_writable(struct judge *judge, const struct spec *spec, struct error *err) {
    if ((judge->mount_count += spec->mounts.len) > PROJECT_MOUNTS_MAX)
        return error_set(err, "%s has more than %d mounts", judge->specset->spec_path,
                         PROJECT_MOUNTS_MAX);
    for (size_t i = 0; i < spec->mounts.len; i++) {
        if (!spec->mounts.items[i].writable || spec->mounts.items[i].role == MOUNT_DATA)
            continue;
        AUTO_FREE char *real = path_real(spec->mounts.items[i].source, err);
        if (real == NULL)
            return -1;
        if (!strv_has(&judge->writable, real))
            strv_add(&judge->writable, real);
    }
    return strv_check(&judge->writable, err);
}

/* A flag can put the project's policy on any server, so it is judged by itself as well. */
static int preview(const struct specset *specset, const struct entry *entry, struct spec *spec,
                   struct error *err) {
    if (entry->kind == ENTRY_SERVER)
        return resolve_without_lock(specset, entry->name, &(struct overrides){.is_preview = true},
                                    spec, err);
    return resolve_policy(entry, spec, err);
}

static int each_spec(struct judge *judge,
                     int (*visit)(struct judge *judge, const struct spec *spec, struct error *err),
                     struct error *err) {
    for (size_t i = 0; i < judge->specset->len; i++) {
        const struct entry *entry = &judge->specset->items[i];
        if (entry->tier != TIER_PROJECT)
            continue;
        AUTO_SPEC struct spec spec = {0};
        AUTO_FREE char *who =
            text_format("%s%s", entry->kind == ENTRY_POLICY ? "policy " : "", entry->name);
        if ((judge->who = who) == NULL)
            return error_no_memory(err);
        if (preview(judge->specset, entry, &spec, err) < 0 || visit(judge, &spec, err) < 0)
            return -1;
    }
    return 0;
}

static int judge_all(struct judge *judge, struct error *err) {
    if (each_spec(judge, note_writable, err) < 0 || find_protected_paths(judge, err) < 0)
        return -1;
    return each_spec(judge, judge_spec, err);
}

int reaches_find(const struct specset *specset, struct reaches *reaches, struct error *err) {
    AUTO_FREE char *folder = path_tidy(specset->spec_path, "..");
    const char *home = caller_home(err);
    AUTO_FREE char *real_home = home != NULL ? path_real(home, err) : NULL;
    if (folder == NULL || real_home == NULL)
        return folder == NULL ? error_no_memory(err) : -1;
    struct judge judge = {specset, reaches, folder, .has_inside = !path_within(real_home, folder)};
    int result = judge_all(&judge, err);
    strv_free(&judge.writable);
    strv_free(&judge.protected_paths);
    if (result == 0 && reaches->failed)
        return error_set(err, "%s asks for too much to be reviewed; the limit is %d grants",
                         specset->spec_path, REACHES_MAX);
    return result;
}

void reaches_describe(cJSON *object, const char *name, const struct reaches *reaches) {
    cJSON *list = cJSON_AddArrayToObject(object, name);
    for (size_t i = 0; i < reaches->len; i++) {
        cJSON *item = jtree_append_object(list);
        cJSON_AddStringToObject(item, "who", reaches->items[i].who);
        cJSON_AddStringToObject(item, "kind", reaches->items[i].kind);
        cJSON_AddStringToObject(item, "what", reaches->items[i].what);
    }
}

void reaches_free(struct reaches *reaches) {
    for (size_t i = 0; i < reaches->len; i++)
        reach_free(&reaches->items[i]);
    free(reaches->items);
    *reaches = (struct reaches){0};
}
