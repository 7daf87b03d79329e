#include "unit/checkpoint/rig.h"

#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/prctl.h>
#endif

#include "base/file.h"
#include "checkpoint/patch.h"
#include "os/process.h"
#include "os/sha256.h"

#define ORDINARY_ID 12345

struct rig rig;

const char *rig_sh(const char *script) {
    static struct buf output;
    buf_clear(&output);
    struct process_request request = {
        .argv = (char *[]){(char[]){"sh"}, (char[]){"-ec"}, (char *)script, NULL},
        .errors = PROCESS_STDERR_MERGED,
        .timeout_s = 60};
    int status = process_run(&request, MIB, &output, &rig.err);
    ck_assert_msg(status == 0, "'%.200s' gave %d: %.500s", script, status, buf_str(&output));
    return buf_str(&output);
}

void rig_setup(const char *script) {
    const char *scratch = scratch_dir();
    if (getuid() == 0) {
        ck_assert(chown(scratch, ORDINARY_ID, ORDINARY_ID) == 0);
        ck_assert(setgid(ORDINARY_ID) == 0 && setuid(ORDINARY_ID) == 0);
#ifdef __linux__
        ck_assert(prctl(PR_SET_DUMPABLE, 1) == 0); /* for the leak checker */
#endif
    }
    umask(022);
    snprintf(rig.workspace, sizeof rig.workspace, "%s/work", scratch);
    ck_assert(setenv("XDG_STATE_HOME", scratch, 1) == 0 && setenv("HOME", scratch, 1) == 0);
    ck_assert(mkdir(rig.workspace, 0755) == 0 && chdir(rig.workspace) == 0);
    rig_sh(script);
}

void rig_start(const char *id) {
    rig.calls = 0;
    rig.tracker = tracker_open(id, rig.workspace, &rig.coverage, &rig.barriers, &rig.err);
    ck_assert_msg(rig.tracker != NULL, "%s", rig.err.text);
}

void rig_begin(void) {
    assert_ok(tracker_begin(rig.tracker, ++rig.calls, &rig.err));
}

const char *rig_end(void) {
    static struct buf text;
    AUTO_JTREE cJSON *files = cJSON_CreateObject();
    assert_ok(tracker_end(rig.tracker, files, &rig.err));
    buf_clear(&text);
    assert_ok(jtree_print(files, false, &text, &rig.err));
    return buf_str(&text);
}

const char *rig_call(const char *script) {
    rig_begin();
    rig_sh(script);
    return rig_end();
}

void rig_stop(void) {
    assert_ok(tracker_finish(rig.tracker, NULL, &rig.err));
    rig_kill();
}

void rig_kill(void) {
    tracker_close(rig.tracker);
    rig.tracker = NULL;
}

static void hash_path(struct sha256 *hash, const char *path);

static void hash_folder(struct sha256 *hash, const char *path) {
    struct dirent **entries;
    int count = scandir(path, &entries, NULL, alphasort);
    ck_assert_msg(count >= 0, "cannot list %s", path);
    for (int i = 0; i < count; i++) {
        AUTO_BUF struct buf below = {0};
        buf_printf(&below, "%s/%s", path, entries[i]->d_name);
        if (strcmp(entries[i]->d_name, ".") != 0 && strcmp(entries[i]->d_name, "..") != 0)
            hash_path(hash, buf_str(&below));
        free(entries[i]);
    }
    free(entries);
}

static void hash_path(struct sha256 *hash, const char *path) {
    AUTO_BUF struct buf text = {0};
    struct stat status;
    ck_assert(lstat(path, &status) == 0);
    buf_printf(&text, "%zu %s %o ", strlen(path), path, status.st_mode);
    mode_t needs = S_ISDIR(status.st_mode) ? 0500 : 0400;
    bool is_locked = (status.st_mode & needs) != needs;
    ck_assert(!is_locked || chmod(path, status.st_mode | needs) == 0);
    char target[PATH_MAX] = "";
    if (S_ISLNK(status.st_mode))
        ck_assert(readlink(path, target, sizeof target - 1) > 0);
    buf_add_str(&text, target);
    if (S_ISREG(status.st_mode))
        assert_ok(file_read(path, 64 * MIB, &text, &rig.err));
    sha256_add(hash, span_of(sha256_of(buf_view(&text)).hex));
    if (S_ISDIR(status.st_mode))
        hash_folder(hash, path);
    ck_assert(!is_locked || chmod(path, status.st_mode) == 0);
}

struct print rig_print(void) {
    struct sha256 hash = sha256_begin();
    struct print print;
    hash_path(&hash, rig.workspace);
    memcpy(print.hex, sha256_end(&hash).hex, sizeof print.hex);
    return print;
}

const char *rig_undo(const char *id, struct selection selection, bool force) {
    static struct buf text;
    AUTO_UNDO struct undo undo = {0};
    assert_ok(undo_prepare(&undo, id, selection, &rig.err));
    buf_clear(&text);
    for (size_t i = 0; i < undo.undo_plan.len; i++) {
        const struct action *action = &undo.undo_plan.actions[i];
        if (action->conflict != NULL || action->remark != NULL)
            buf_printf(&text, "%s %s\n", action->path,
                       action->conflict != NULL ? action->conflict : action->remark);
    }
    if (force || undo.undo_plan.conflicts == 0) {
        assert_ok(undo_perform(&undo, &rig.err));
        memcpy(rig.undo_id, undo.id, sizeof rig.undo_id);
    }
    return buf_str(&text);
}

const char *rig_diff(const char *id, struct selection selection) {
    static struct buf text;
    AUTO_HISTORY struct history history = {0};
    assert_ok(history_open(&history, id, &rig.err));
    assert_ok(history_select(&history, selection, &rig.err));
    changes_merge(&history.changes);
    buf_clear(&text);
    for (size_t i = 0; i < history.changes.len; i++)
        assert_ok(patch_write(history.store, &history.changes.items[i], (struct patch_style){0},
                              &text, &(struct patch_counts){0}, &rig.err));
    strv_join(&history.notes, "\n", &text);
    return buf_str(&text);
}
