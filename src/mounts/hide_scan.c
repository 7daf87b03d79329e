#include "mounts/hide_scan.h"

#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "os/caller.h"
#include "os/path.h"

#define ENTRIES_MAX 4000000 /* a few seconds */
#define FOUND_MAX 4096

struct queued_folder {
    char *rest; /* below the mount's top: "" or "/..." */
    uint64_t exempt_lists;
};

struct search {
    const struct hide_rules *rules;
    const struct mount *mount; /* the one at hand */
    struct strv *found;
    size_t entries;
    struct queued_folder *queue;
    size_t queued;
    /* The files that were found and have other names, which a second pass looks for. */
    struct stat *linked;
    size_t linked_count;
    bool is_second_pass;
};

static void search_free(struct search *search) {
    for (size_t i = 0; i < search->queued; i++)
        free(search->queue[i].rest);
    free(search->queue);
    free(search->linked);
}

bool hide_scan_covers(const struct mount *mount) {
    return !mount->is_copy && !mount_is_private(mount) && !mount_is_derived(mount);
}

static int note_path(struct search *search, const char *path, struct error *err) {
    AUTO_FREE char *real = path_real(path, NULL);
    struct stat status;
    if (real == NULL || lstat(real, &status) < 0 || strv_has(search->found, real))
        return 0;
    if (search->found->len == FOUND_MAX)
        return error_set(err, "over %d paths match; hide their folders instead", FOUND_MAX);
    strv_add(search->found, real);
    if (!search->is_second_pass && S_ISREG(status.st_mode) && status.st_nlink > 1)
        *ARRAY_ADD(search->linked, search->linked_count) = status;
    return 0;
}

static bool is_another_name(const struct search *search, const char *path) {
    struct stat status;
    if (lstat(path, &status) < 0 || status.st_nlink < 2)
        return false;
    for (size_t i = 0; i < search->linked_count; i++)
        if (search->linked[i].st_ino == status.st_ino && search->linked[i].st_dev == status.st_dev)
            return true;
    return false;
}

static void enqueue(struct search *search, const char *rest, uint64_t exempt_lists) {
    *ARRAY_ADD(search->queue, search->queued) =
        (struct queued_folder){.rest = text_copy(span_of(rest)), .exempt_lists = exempt_lists};
}

/* A pattern for folders also matches a link to one, which is never entered. */
static int look_at(struct search *search, const char *path, unsigned char type,
                   uint64_t exempt_lists, struct error *err) {
    bool may_be_link = type == DT_LNK || type == DT_UNKNOWN;
    struct hide_candidate file = {.source = search->mount->source,
                                  .target = search->mount->target,
                                  .rest = path + strlen(search->mount->source),
                                  .is_folder = may_be_link ? path_is_folder(path) : type == DT_DIR};
    if (hide_rules_match(search->rules, &file, &exempt_lists) != NULL)
        return note_path(search, path, err);
    if (!file.is_folder)
        return search->is_second_pass && is_another_name(search, path)
                   ? note_path(search, path, err)
                   : 0;
    bool is_worth_entering =
        search->is_second_pass || !hide_rules_all_exempt(search->rules, exempt_lists);
    if (is_worth_entering && !(may_be_link && path_is_link(path)))
        enqueue(search, file.rest, exempt_lists);
    return 0;
}

/* A box can open a file by its name in a folder that cannot be listed, and can give a folder of the
 * user's its permissions back. */
static int fail_unless_closed(const struct search *search, const char *folder, int cause,
                              struct error *err) {
    struct stat status;
    if (cause == ENOENT || cause == ENOTDIR)
        return 0;
    bool can_reopen = search->mount->writable && lstat(folder, &status) == 0 &&
                      status.st_uid == caller_identity().uid;
    if (cause == EACCES && !can_reopen && access(folder, X_OK) < 0)
        return 0;
    return error_set(err, "cannot search %s: %s; `chmod u+rx` it, or hide it too", folder,
                     strerror(cause));
}

static int read_entries(struct search *search, DIR *listing, struct buf *path,
                        uint64_t exempt_lists, struct error *err) {
    size_t folder_len = path->len;
    errno = 0;
    for (const struct dirent *entry; (entry = readdir(listing)) != NULL; errno = 0) {
        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
            continue;
        if (++search->entries > ENTRIES_MAX)
            return error_set(err, "the mounts hold over %d files; mount a narrower folder",
                             ENTRIES_MAX);
        buf_truncate(path, folder_len);
        buf_add_char(path, '/');
        buf_add_str(path, entry->d_name);
        if (look_at(search, buf_str(path), entry->d_type, exempt_lists, err) < 0)
            return -1;
    }
    if (errno == 0 || errno == ENOENT) /* a folder that has just been removed has no matches */
        return 0;
    return error_errno(err, "cannot search %.*s", (int)folder_len, buf_str(path));
}

static int search_folder(struct search *search, struct queued_folder folder, struct error *err) {
    AUTO_BUF struct buf path = {0};
    buf_printf(&path, "%s%s", search->mount->source, folder.rest);
    DIR *listing = access(buf_str(&path), X_OK) == 0 ? opendir(buf_str(&path)) : NULL;
    if (listing == NULL)
        return fail_unless_closed(search, buf_str(&path), errno, err);
    int result = read_entries(search, listing, &path, folder.exempt_lists, err);
    closedir(listing);
    return result;
}

/* A file that is mounted alone is matched as if its folder were the mount. */
static int look_at_file_mount(struct search *search, struct error *err) {
    const char *source = search->mount->source;
    AUTO_FREE char *folder = path_tidy(source, "..");
    struct hide_candidate file = {.source = folder, .target = folder, .rest = strrchr(source, '/')};
    bool is_match = hide_rules_match(search->rules, &file, &(uint64_t){0}) != NULL;
    return is_match || is_another_name(search, source) ? note_path(search, source, err) : 0;
}

static int search_mount(struct search *search, struct error *err) {
    if (!path_is_folder(search->mount->source))
        return look_at_file_mount(search, err);
    enqueue(search, "", 0);
    while (search->queued > 0) {
        struct queued_folder folder = search->queue[--search->queued];
        int result = search_folder(search, folder, err);
        free(folder.rest);
        if (result < 0)
            return -1;
    }
    return 0;
}

static int search_mounts(struct search *search, const struct mounts *mounts, struct error *err) {
    search->entries = 0;
    for (size_t i = 0; i < mounts->len; i++) {
        search->mount = &mounts->items[i];
        if (hide_scan_covers(search->mount) && search_mount(search, err) < 0)
            return -1;
    }
    return 0;
}

int hide_scan(const struct hide_rules *rules, const struct mounts *mounts, struct strv *found,
              struct error *err) {
    AUTO(search_free) struct search search = {.rules = rules, .found = found};
    int result = rules->len > 0 ? search_mounts(&search, mounts, err) : 0;
    search.is_second_pass = true;
    if (result == 0 && search.linked_count > 0)
        result = search_mounts(&search, mounts, err);
    strv_sort(found);
    return result < 0 ? error_wrap(err, "looking for paths to hide") : 0;
}
