#include "launcher/direct_socket.h"

#include <fcntl.h>
#include <openssl/crypto.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "os/dirs.h"
#include "os/path.h"
#include "os/platform.h"
#include "wire/paths.h"

#define SOCKETS_FOLDER "sockets"
#define WAITING_MAX 8
#define STALE_AFTER_S 3600 /* far longer than any start may take */

/* A run that was killed while its box started has left its folder. */
static void remove_stale_folders(const char *parent) {
    AUTO_STRV struct strv names = {0};
    (void)dirs_list(parent, "", &names, NULL);
    for (size_t i = 0; i < names.len; i++) {
        AUTO_FREE char *path = path_tidy(parent, names.items[i]);
        struct stat status;
        if (lstat(path, &status) == 0 && time(NULL) - status.st_mtime > STALE_AFTER_S)
            dirs_remove(path);
    }
}

/* The box's user may not be ours, so anybody may enter the folder. The one above keeps them out. */
static int make_folder(struct direct_socket *direct) {
    direct->folder = dirs_prepare(DIR_CACHE, SOCKETS_FOLDER "/XXXXXX", NULL);
    if (direct->folder == NULL)
        return -1;
    AUTO_FREE char *parent = path_tidy(direct->folder, "..");
    remove_stale_folders(parent);
    if (mkdtemp(direct->folder) == NULL)
        return -1;
    return chmod(direct->folder, 0711);
}

/* A socket's address holds only about a hundred bytes, so the folder is named by a descriptor. */
static int listen_in_folder(struct direct_socket *direct) {
    AUTO_FD int folder = open(direct->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/" SOCKET_NAME, folder);
    direct->listener = socket(AF_UNIX, SOCK_STREAM, 0);
    if (folder < 0 || direct->listener < 0)
        return -1;
    if (fcntl(direct->listener, F_SETFD, FD_CLOEXEC) < 0)
        return -1;
    if (fd_set_nonblocking(direct->listener, true) < 0)
        return -1;
    if (bind(direct->listener, (struct sockaddr *)&address, sizeof address) < 0)
        return -1;
    if (chmod(address.sun_path, 0666) < 0)
        return -1;
    return listen(direct->listener, WAITING_MAX);
}

struct direct_socket *direct_socket_open(void) {
    struct direct_socket *direct = NEW(struct direct_socket);
    direct->listener = -1;
    int result = platform_random(direct->token, sizeof direct->token, NULL);
    if (result == 0)
        result = make_folder(direct);
    if (result == 0)
        result = listen_in_folder(direct);
    if (result < 0)
        direct_socket_close(&direct);
    return direct;
}

static bool has_sent_token(const struct direct_socket *direct, int fd) {
    char token[sizeof direct->token];
    return recv(fd, token, sizeof token, MSG_DONTWAIT) == sizeof token &&
           CRYPTO_memcmp(token, direct->token, sizeof token) == 0;
}

int direct_socket_accept(const struct direct_socket *direct) {
    for (int i = 0; i <= WAITING_MAX; i++) {
        int fd = accept(direct->listener, NULL, NULL);
        if (fd < 0)
            break;
        if (fcntl(fd, F_SETFD, FD_CLOEXEC) == 0 && has_sent_token(direct, fd))
            return fd;
        fd_close(&fd);
    }
    return -1;
}

void direct_socket_close(struct direct_socket **direct) {
    struct direct_socket *closing = *direct;
    if (closing == NULL)
        return;
    fd_close(&closing->listener);
    if (closing->folder != NULL)
        dirs_remove(closing->folder);
    free(closing->folder);
    wipe(closing->token, sizeof closing->token);
    free(closing);
    *direct = NULL;
}
