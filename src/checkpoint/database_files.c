#include "checkpoint/database_files.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#ifdef __linux__
#include <linux/magic.h>
#include <sys/vfs.h>
#endif

#include "base/text.h"
#include "checkpoint/handle.h"

/* "" for the main file. */
static const char *database_suffix(size_t part) {
    static const char *const suffixes[] = {
        [PART_MAIN] = "", [PART_WAL] = "-wal", [PART_JOURNAL] = "-journal", [PART_SHM] = "-shm"};
    return suffixes[part];
}

struct part_name database_part_name(const char *main, size_t part) {
    struct part_name name;
    snprintf(name.text, sizeof name.text, "%.*s%s", NAME_MAX, main, database_suffix(part));
    return name;
}

char *database_part_path(const char *main, size_t part) {
    return text_format("%s%s", main, database_suffix(part));
}

struct span database_stem(const char *name) {
    struct span whole = span_of(name);
    for (size_t part = PART_WAL; part < DATABASE_PARTS; part++) {
        if (!text_ends(name, database_suffix(part)))
            continue;
        size_t len = whole.len - strlen(database_suffix(part));
        return len > 0 && name[len - 1] != '/' ? span_head(whole, len) : whole;
    }
    return whole;
}

bool database_is_main_file(struct span start) {
    static const char magic[] = "SQLite format 3";
    return span_equals(span_head(start, sizeof magic), (struct span){magic, sizeof magic});
}

bool database_is_journal(struct span start) {
    return span_starts(start, "\xd9\xd5\x05\xf9\x20\xa1\x63\xd7");
}

static bool is_locked(int fd) {
    struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
    return fcntl(fd, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

#ifdef __linux__
#define CIFS_TYPE 0xFF534D42
#define SMB2_TYPE 0xFE534D42

/* The kernel grants a write lease only on a file that nobody else has open. A network's file
 * system refuses one for reasons of its own. */
static bool is_open_elsewhere(int fd) {
    struct statfs disk;
    if (fstatfs(fd, &disk) < 0)
        return false;
    uint32_t type = (uint32_t)disk.f_type;
    if (type == NFS_SUPER_MAGIC || type == CIFS_TYPE || type == SMB2_TYPE)
        return false;
    /* Opening the file during the lease signals us, and SIGIO would end the process. */
    if (fcntl(fd, F_SETSIG, SIGURG) < 0)
        return false;
    return fcntl(fd, F_SETLEASE, F_WRLCK) < 0 && errno == EAGAIN;
}
#else
static bool is_open_elsewhere(int fd) {
    (void)fd;
    return false;
}
#endif

bool database_is_open(int folder, const char *name) {
    AUTO_HANDLE struct handle file = HANDLE_NONE;
    AUTO_HANDLE struct handle index = HANDLE_NONE;
    if (handle_open(&file, folder, name, S_IFREG, 0) == 0 &&
        (is_locked(file.fd) || is_open_elsewhere(file.fd)))
        return true;
    return handle_open(&index, folder, database_part_name(name, PART_SHM).text, S_IFREG, 0) == 0 &&
           is_locked(index.fd);
}
