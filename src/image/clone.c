#include "image/clone.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

/* libgit2 1.8 moved git_error_set_str to a header that <git2.h> leaves out. */
#if __has_include(<git2/sys/errors.h>)
#include <git2/sys/errors.h>
#endif

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "image/progress.h"
#include "os/ca_bundle.h"
#include "os/dirs.h"
#include "os/settings.h"

/* A small repository can expand to any number of files, by naming one tree many times. */
#define REPOSITORY_MAX_BYTES ((uint64_t)2048 * MIB)
#define TREE_MAX_FILES 500000
#define TREE_PATH_MAX_BYTES 4096
#define CLONE_LIMIT_S 3600

struct transfer {
    uint64_t quiet_limit_s;
    int64_t deadline_ms;
    bool has_tried_login;
};

static volatile sig_atomic_t has_stalled;

static int fail(const char *what, struct error *err) {
    const git_error *cause = git_error_last();
    return error_set(err, "%s: %s", what,
                     cause != NULL ? cause->message : "libgit2 gave no reason");
}

static int start_library(struct clone *clone, struct error *err) {
    static const git_config_level_t levels[] = {GIT_CONFIG_LEVEL_PROGRAMDATA,
                                                GIT_CONFIG_LEVEL_SYSTEM, GIT_CONFIG_LEVEL_XDG,
                                                GIT_CONFIG_LEVEL_GLOBAL};
    if (git_libgit2_init() < 0)
        return fail("cannot start libgit2", err);
    clone->has_library = true;
    for (size_t i = 0; i < COUNT_OF(levels); i++)
        if (git_libgit2_opts(GIT_OPT_SET_SEARCH_PATH, levels[i], "") < 0)
            return fail("cannot set libgit2 up", err);
    /* That check guards against a stranger's settings running commands, and none is run here. */
    (void)git_libgit2_opts(GIT_OPT_SET_OWNER_VALIDATION, 0);
    return 0;
}

/* libgit2 takes one file, and reads it at once. */
static int trust_certificates(const struct clone *clone, struct error *err) {
    AUTO_BUF struct buf pem = {0};
    if (ca_bundle_read_all(&pem, err) < 0)
        return -1;
    AUTO_FREE char *path = text_format("%s/ca-bundle.pem", clone->scratch);
    if (file_replace(path, buf_view(&pem), 0600, err) < 0)
        return -1;
    /* This fails where macOS's own TLS is used, which goes by the keychain. */
    (void)git_libgit2_opts(GIT_OPT_SET_SSL_CERT_LOCATIONS, path, NULL);
    return unlink(path) == 0 ? 0 : error_errno(err, "cannot remove %s", path);
}

static int on_transfer(const git_indexer_progress *progress, void *context) {
    const struct transfer *transfer = context;
    if (has_stalled || clock_left_ms(transfer->deadline_ms) == 0) {
        has_stalled = true;
        return GIT_EUSER;
    }
    alarm((unsigned)transfer->quiet_limit_s);
    progress_meter((int64_t)progress->received_bytes, 0);
    if (progress->received_bytes <= REPOSITORY_MAX_BYTES)
        return 0;
    git_error_set_str(GIT_ERROR_NET, "it is over 2 GiB; name a shallow local clone instead");
    return GIT_EUSER;
}

/* libgit2 asks again for as long as it is given something. */
static int on_login(git_credential **out, const char *url, const char *user, unsigned types,
                    void *context) {
    (void)url;
    bool *has_tried = &((struct transfer *)context)->has_tried_login;
    if (!*has_tried && (types & GIT_CREDENTIAL_SSH_KEY) != 0) {
        *has_tried = true;
        return git_credential_ssh_key_from_agent(out, user != NULL ? user : "git");
    }
    git_error_set_str(GIT_ERROR_NET, "it does not exist, or wants a login; for a private one, use "
                                     "its SSH address with an agent, or a local clone");
    return GIT_EUSER;
}

static void on_alarm(int number) {
    (void)number;
    has_stalled = true;
    alarm(1); /* libgit2 may go on to another wait */
}

/* Older releases of libgit2 have no time limit, so a signal breaks their wait. The worker's own
 * alarm is put back afterwards. */
static int clone_in_time(struct clone *clone, const char *address, git_clone_options *options,
                         struct error *err) {
    struct transfer transfer = {.deadline_ms = clock_ms() + (int64_t)CLONE_LIMIT_S * 1000};
    if (setting_number(SETTING_GIT_TIMEOUT, &transfer.quiet_limit_s, err) < 0)
        return -1;
    struct sigaction earlier;
    if (sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm}, &earlier) < 0)
        return error_errno(err, "cannot set a time limit");
    unsigned left_s = alarm((unsigned)transfer.quiet_limit_s);
    options->fetch_opts.callbacks.payload = &transfer;
    int status = git_clone(&clone->repository, address, clone->scratch, options);
    options->fetch_opts.callbacks.payload = NULL;
    alarm(left_s);
    (void)sigaction(SIGALRM, &earlier, NULL);
    if (status < 0 && has_stalled)
        return error_set(err, "cloning the repository took too long; try again, raise "
                              "MCP_BOX_GIT_TIMEOUT, or name a local clone");
    return status < 0 ? fail("cannot clone the repository", err) : 0;
}

static int fetch(struct clone *clone, const char *address, struct error *err) {
    if (address[0] == '/')
        return git_repository_open_ext(&clone->repository, address, GIT_REPOSITORY_OPEN_NO_SEARCH,
                                       NULL) == 0
                   ? 0
                   : fail("cannot open the repository", err);
    bool is_ssh = strstr(address, "ssh://") != NULL || strstr(address, "://") == NULL;
    if (is_ssh && (git_libgit2_features() & GIT_FEATURE_SSH) == 0)
        return error_set(err, "this build of mcp-box has no SSH; clone the repository with git and "
                              "name the folder, or use its https:// address");
    if (!is_ssh && trust_certificates(clone, err) < 0)
        return -1;
    git_clone_options options;
    if (git_clone_options_init(&options, GIT_CLONE_OPTIONS_VERSION) < 0)
        return fail("cannot set libgit2 up", err);
    options.bare = 1;
    options.fetch_opts.download_tags = GIT_REMOTE_DOWNLOAD_TAGS_ALL;
    options.fetch_opts.proxy_opts.type = GIT_PROXY_AUTO;
    options.fetch_opts.callbacks.transfer_progress = on_transfer;
    options.fetch_opts.callbacks.credentials = on_login;
    progress_report(PROGRESS_STEP, "cloning %s", address);
    return clone_in_time(clone, address, &options, err);
}

static int find_commit(struct clone *clone, const char *revision, struct error *err) {
    static const char *const prefixes[] = {"", "refs/remotes/origin/"};
    git_object *found = NULL;
    for (size_t i = 0; found == NULL && i < COUNT_OF(prefixes); i++) {
        AUTO_FREE char *name =
            text_format("%s%s^{commit}", prefixes[i], revision[0] != '\0' ? revision : "HEAD");
        if (git_revparse_single(&found, clone->repository, name) < 0)
            found = NULL;
    }
    if (found == NULL && revision[0] == '\0')
        return error_set(err,
                         "the repository has no commit on its default branch; name one with #");
    if (found == NULL)
        return error_set(err, "the repository has no branch, tag or commit '%s'", revision);
    git_oid_tostr(clone->commit, sizeof clone->commit, git_object_id(found));
    int status = git_commit_tree(&clone->tree, (const git_commit *)found);
    git_object_free(found);
    return status == 0 ? 0 : fail("cannot read the commit", err);
}

int clone_open(struct clone *clone, const char *address, const char *revision, struct error *err) {
    /* Nix may be given a file in it, and its versions disagree on how to spell an odd path. */
    char scratch[] = "/tmp/mcp-box-git-XXXXXX";
    if (mkdtemp(scratch) == NULL)
        return error_errno(err, "cannot make a folder in /tmp");
    clone->scratch = text_copy(span_of(scratch));
    if (start_library(clone, err) < 0)
        return -1;
    if (fetch(clone, address, err) < 0)
        return -1;
    return find_commit(clone, revision, err);
}

void clone_close(struct clone *clone) {
    git_tree_free(clone->tree);
    git_repository_free(clone->repository);
    if (clone->has_library)
        git_libgit2_shutdown();
    if (clone->scratch != NULL)
        dirs_remove(clone->scratch);
    free(clone->scratch);
    *clone = (struct clone){0};
}

int clone_enter(struct clone *clone, const char *folder, struct error *err) {
    git_object *found;
    if (git_object_lookup_bypath(&found, (git_object *)clone->tree, folder, GIT_OBJECT_TREE) < 0)
        return error_set(err, "the commit has no folder %s", folder);
    git_tree_free(clone->tree);
    clone->tree = (git_tree *)found;
    return 0;
}

bool clone_has(const struct clone *clone, const char *name) {
    return git_tree_entry_byname(clone->tree, name) != NULL;
}

struct clone_walk {
    const struct clone *clone;
    struct tar *tar;
    const char *prefix;
    size_t files;
    uint64_t bytes;
    struct error *err;
    bool has_error;
};

/* By its header, since a look-up unpacks the whole file into memory. */
static int count_blob(struct clone_walk *walk, const char *path, const git_tree_entry *entry) {
    git_odb *store;
    if (git_repository_odb(&store, walk->clone->repository) < 0)
        return fail(path, walk->err);
    size_t size = 0;
    git_object_t type;
    int status = git_odb_read_header(&size, &type, store, git_tree_entry_id(entry));
    git_odb_free(store);
    if (status < 0)
        return fail(path, walk->err);
    if (size > REPOSITORY_MAX_BYTES - walk->bytes)
        return error_set(walk->err, "the commit's files are over 2 GiB");
    walk->bytes += size;
    return 0;
}

static int add_blob(struct clone_walk *walk, const char *path, const git_tree_entry *entry) {
    git_blob *blob;
    if (count_blob(walk, path, entry) < 0)
        return -1;
    if (git_blob_lookup(&blob, walk->clone->repository, git_tree_entry_id(entry)) < 0)
        return fail(path, walk->err);
    struct span bytes = {git_blob_rawcontent(blob), (size_t)git_blob_rawsize(blob)};
    git_filemode_t mode = git_tree_entry_filemode(entry);
    int result;
    if (mode == GIT_FILEMODE_LINK) {
        char target[TREE_PATH_MAX_BYTES];
        snprintf(target, sizeof target, "%.*s", SPAN_ARG(span_head(bytes, sizeof target)));
        result = tar_add_link(walk->tar, path, target, walk->err);
    } else {
        result =
            tar_add_file(walk->tar, path, bytes, mode == GIT_FILEMODE_BLOB_EXECUTABLE, walk->err);
    }
    git_blob_free(blob);
    return result;
}

/* Git itself makes no tree with such a name, or with one name twice, but a repository can hold one:
 * a link and then a folder of the same name would have files written wherever the link leads. */
static int check_names(const git_tree *tree, struct error *err) {
    AUTO_STRV struct strv names = {0};
    for (size_t i = 0; i < git_tree_entrycount(tree); i++)
        strv_add(&names, git_tree_entry_name(git_tree_entry_byindex(tree, i)));
    strv_sort(&names);
    for (size_t i = 0; i < names.len; i++) {
        const char *name = names.items[i];
        if (strchr(name, '/') != NULL || strcmp(name, ".") == 0 || strcmp(name, "..") == 0 ||
            (i > 0 && strcmp(name, names.items[i - 1]) == 0))
            return error_set(err, "refusing the commit: no sound tree has the entry '%s'", name);
    }
    return 0;
}

static int add_entry(struct clone_walk *walk, const char *folder, const git_tree_entry *entry) {
    char path[TREE_PATH_MAX_BYTES];
    int len =
        snprintf(path, sizeof path, "%s%s%s", walk->prefix, folder, git_tree_entry_name(entry));
    if (len < 0 || (size_t)len >= sizeof path || ++walk->files > TREE_MAX_FILES)
        return error_set(walk->err, "the commit has over %d files, or a path of over %d bytes",
                         TREE_MAX_FILES, TREE_PATH_MAX_BYTES);
    if (git_tree_entry_type(entry) == GIT_OBJECT_BLOB)
        return add_blob(walk, path, entry);
    git_tree *tree = NULL;
    if (git_tree_entry_type(entry) != GIT_OBJECT_TREE)
        progress_report(PROGRESS_STEP, "leaving out the submodule %s", path + strlen(walk->prefix));
    else if (git_tree_lookup(&tree, walk->clone->repository, git_tree_entry_id(entry)) < 0)
        return fail(path, walk->err);
    int result = tree != NULL ? check_names(tree, walk->err) : 0;
    git_tree_free(tree);
    return result < 0 ? -1 : tar_add_folder(walk->tar, path, walk->err);
}

static int on_entry(const char *folder, const git_tree_entry *entry, void *context) {
    struct clone_walk *walk = context;
    walk->has_error = add_entry(walk, folder, entry) < 0;
    return walk->has_error ? GIT_EUSER : 0;
}

int clone_add_files(const struct clone *clone, struct tar *tar, const char *prefix,
                    struct error *err) {
    struct clone_walk walk = {.clone = clone, .tar = tar, .prefix = prefix, .err = err};
    if (check_names(clone->tree, err) < 0)
        return -1;
    if (prefix[0] != '\0' && tar_add_folder(tar, prefix, err) < 0)
        return -1;
    if (git_tree_walk(walk.clone->tree, GIT_TREEWALK_PRE, on_entry, &walk) == 0)
        return 0;
    return walk.has_error ? -1 : fail("cannot read the commit", err);
}
