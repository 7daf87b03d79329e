#include "trust/trust.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "os/dirs.h"
#include "os/jtree.h"
#include "os/path.h"
#include "os/shell_word.h"

#define RECORD_VERSION 1
#define RECORD_MAX_BYTES (16 * MIB)

static char *record_path(const char *spec_path, bool prepare, struct error *err) {
    struct digest digest = sha256_of(span_of(spec_path));
    char name[sizeof APPROVALS_FOLDER "/.json" + sizeof digest.hex];
    snprintf(name, sizeof name, APPROVALS_FOLDER "/%s.json", digest.hex);
    return (prepare ? dirs_prepare : dirs_path)(DIR_STATE, name, err);
}

static bool covers(const cJSON *record, const struct reach *reach) {
    const cJSON *grant;
    cJSON_ArrayForEach(grant, jtree_get(record, "grants")) {
        if (strcmp(jtree_text(grant, "who"), reach->who) == 0 &&
            strcmp(jtree_text(grant, "kind"), reach->kind) == 0 &&
            strcmp(jtree_text(grant, "what"), reach->what) == 0)
            return true;
    }
    return false;
}

/* A record that is damaged, or of another version, approves nothing. */
int trust_look_up(const struct specset *specset, const struct reaches *reaches, enum trust *trust,
                  const struct reach **unapproved, struct error *err) {
    *unapproved = reaches->len > 0 ? &reaches->items[0] : NULL;
    *trust = reaches->len > 0 ? TRUST_MISSING : TRUST_NOT_NEEDED;
    if (reaches->len == 0)
        return 0;
    AUTO_FREE char *path = record_path(specset->spec_path, false, err);
    AUTO_BUF struct buf text = {0};
    if (path == NULL || file_read(path, RECORD_MAX_BYTES, &text, err) < 0)
        return path != NULL && errno == ENOENT ? 0 : -1;
    AUTO_JTREE cJSON *record = cJSON_ParseWithLength(buf_str(&text), text.len);
    if (jtree_number(record, "version") != RECORD_VERSION ||
        strcmp(jtree_text(record, "path"), specset->spec_path) != 0)
        return 0;
    *trust = TRUST_FILE_CHANGED;
    if (strcmp(jtree_text(record, "sha256"), specset->spec_digest.hex) != 0)
        return 0;
    *trust = TRUST_REACH_CHANGED;
    for (; *unapproved < reaches->items + reaches->len; ++*unapproved)
        if (!covers(record, *unapproved))
            return 0;
    *trust = TRUST_GIVEN;
    *unapproved = NULL;
    return 0;
}

int trust_grant(const struct specset *specset, const struct reaches *reaches, struct error *err) {
    AUTO_JTREE cJSON *record = cJSON_CreateObject();
    cJSON_AddNumberToObject(record, "version", RECORD_VERSION);
    cJSON_AddStringToObject(record, "path", specset->spec_path);
    cJSON_AddStringToObject(record, "sha256", specset->spec_digest.hex);
    reaches_describe(record, "grants", reaches);
    AUTO_FREE char *path = record_path(specset->spec_path, true, err);
    AUTO_BUF struct buf text = {0};
    if (path == NULL || jtree_print(record, true, &text, err) < 0)
        return -1;
    return file_replace(path, buf_view(&text), 0644, err);
}

int trust_revoke(const char *file, struct error *err) {
    AUTO_FREE char *spec_path = specset_project_path(file, err);
    AUTO_FREE char *path = spec_path != NULL ? record_path(spec_path, false, err) : NULL;
    if (path == NULL)
        return -1;
    if (unlink(path) == 0)
        return 1;
    return errno == ENOENT ? 0 : error_errno(err, "cannot remove %s", path);
}

static int refuse(const struct specset *specset, enum trust trust, const struct reach *reach,
                  struct error *err) {
    static const char *const causes[] = {
        [TRUST_MISSING] = "reaches beyond its folder",
        [TRUST_FILE_CHANGED] = "has changed since you approved it",
        [TRUST_REACH_CHANGED] = "reaches further than when you approved it",
    };
    AUTO_BUF struct buf example = {0};
    AUTO_BUF struct buf word = {0};
    text_put_safe_line(&example, span_of(reach->sentence));
    shell_word_put(&word, specset->spec_path);
    return error_set(err, "this spec %s (%s %.200s); review it with `mcp-box trust --dry-run %s`",
                     causes[trust], reach->who, buf_str(&example), buf_str(&word));
}

/* A project's command is usually run from its folder. */
static void note_approved_secret(struct specset *specset, const char *spec_path,
                                 const cJSON *grant) {
    const char *kind = jtree_text(grant, "kind");
    const char *what = jtree_text(grant, "what");
    AUTO_BUF struct buf where = {0};
    struct secret_ref ref = {.name = (char[]){""}};
    if (strcmp(kind, "file") == 0 && what[0] == '/') {
        ref.from = SECRET_FROM_FILE;
        buf_add_str(&where, what);
    } else if (strcmp(kind, "command") == 0) {
        AUTO_FREE char *folder = path_tidy(spec_path, "..");
        ref.from = SECRET_FROM_COMMAND;
        buf_add_str(&where, "cd ");
        shell_word_put(&where, folder);
        buf_printf(&where, "; %s", what);
    } else {
        return;
    }
    ref.where = where.data;
    secret_refs_add_source(&specset->known_secrets, &ref);
}

/* A record that cannot be read, or whose spec is gone, lets nothing run. */
static void note_record(struct specset *specset, const char *path) {
    AUTO_BUF struct buf text = {0};
    struct error ignored;
    if (file_read(path, RECORD_MAX_BYTES, &text, &ignored) < 0)
        return;
    AUTO_JTREE cJSON *record = cJSON_ParseWithLength(buf_str(&text), text.len);
    const char *spec_path = jtree_text(record, "path");
    if (jtree_number(record, "version") != RECORD_VERSION || access(spec_path, F_OK) < 0)
        return;
    const cJSON *grant;
    cJSON_ArrayForEach(grant, jtree_get(record, "grants")) {
        note_approved_secret(specset, spec_path, grant);
    }
}

/* An approved spec runs its commands at its next use, whichever box wrote the scripts meanwhile. */
static int note_approved_secrets(struct specset *specset, struct error *err) {
    AUTO_FREE char *folder = dirs_path(DIR_STATE, APPROVALS_FOLDER, err);
    AUTO_STRV struct strv names = {0};
    struct error unreadable;
    if (folder == NULL)
        return -1;
    if (dirs_list(folder, ".json", &names, &unreadable) < 0)
        return strv_check(&names, err);
    for (size_t i = 0; i < names.len; i++) {
        AUTO_FREE char *path = path_tidy(folder, names.items[i]);
        if (path == NULL)
            return error_no_memory(err);
        note_record(specset, path);
    }
    return 0;
}

int trust_load_specset(struct specset *specset, const char *file, struct error *err) {
    AUTO_REACHES struct reaches reaches = {0};
    return trust_load_reaches(specset, file, &reaches, err);
}

int trust_load_reaches(struct specset *specset, const char *file, struct reaches *reaches,
                       struct error *err) {
    if (specset_load_unchecked(specset, file, err) < 0 || note_approved_secrets(specset, err) < 0)
        return -1;
    if (!specset->is_project)
        return 0;
    enum trust trust;
    const struct reach *unapproved;
    if (reaches_find(specset, reaches, err) < 0 ||
        trust_look_up(specset, reaches, &trust, &unapproved, err) < 0)
        return -1;
    return unapproved != NULL ? refuse(specset, trust, unapproved, err) : 0;
}
