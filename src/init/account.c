#include "init/account.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"

#define NOBODY 65534U

static int make_folder(const char *path, struct error *err) {
    if (mkdir(path, 0700) == 0 || errno == EEXIST)
        return 0;
    return error_errno(err, "cannot create %s in the box", path);
}

static int write_table(const char *path, const struct buf *table, struct error *err) {
    return buf_check(table, err) < 0 ? -1 : file_replace(path, buf_view(table), 0644, err);
}

/* Docker Desktop can show a mounted folder as root's, and git then refuses the repository in it.
 * That check protects one user from another, and a box has only one. A home that outlives
 * the box may have a .gitconfig already, or be read-only. */
static int make_home(struct error *err) {
    if (make_folder(ACCOUNT_HOME, err) < 0)
        return -1;
    struct stat status;
    if (lstat(ACCOUNT_HOME "/.gitconfig", &status) == 0 || access(ACCOUNT_HOME, W_OK) < 0)
        return 0;
    return file_replace(ACCOUNT_HOME "/.gitconfig", span_of("[safe]\n\tdirectory = *\n"), 0644,
                        err);
}

/* Our images link /etc/passwd and /etc/group into ACCOUNT_DIR, and Podman mounts files of its own
 * there. A mounted file cannot be replaced, but its folder can be moved out of the way. */
static void move_engines_tables(void) {
    if (access(ACCOUNT_DIR "/passwd", F_OK) == 0 || access(ACCOUNT_DIR "/group", F_OK) == 0)
        (void)rename(ACCOUNT_DIR, ACCOUNT_DIR ".engine");
}

int account_create(struct error *err) {
    unsigned uid = getuid();
    unsigned gid = getgid();
    const char *name = uid == 0 ? "root" : "box";
    AUTO_BUF struct buf users = {0};
    AUTO_BUF struct buf groups = {0};
    buf_printf(&users, "%s:x:%u:%u::" ACCOUNT_HOME ":/bin/bash\n", name, uid, gid);
    buf_printf(&groups, "%s:x:%u:\n", gid == 0 ? "root" : "box", gid);
    if (uid != 0)
        buf_add_str(&users, "root:x:0:0::/root:/bin/false\n");
    if (gid != 0)
        buf_add_str(&groups, "root:x:0:\n");
    buf_printf(&users, "nobody:x:%u:%u::/nonexistent:/bin/false\n", NOBODY, NOBODY);
    buf_printf(&groups, "nogroup:x:%u:\n", NOBODY);

    move_engines_tables();
    if (make_home(err) < 0)
        return -1;
    if (make_folder(ACCOUNT_DIR, err) < 0)
        return -1;
    if (write_table(ACCOUNT_DIR "/passwd", &users, err) < 0)
        return -1;
    if (write_table(ACCOUNT_DIR "/group", &groups, err) < 0)
        return -1;
    if (setenv("USER", name, 1) < 0 || setenv("LOGNAME", name, 1) < 0 ||
        setenv("HOME", ACCOUNT_HOME, 1) < 0)
        return error_no_memory(err);
    return 0;
}
