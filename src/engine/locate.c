#include "engine/locate.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>

#include "base/file.h"
#include "os/caller.h"
#include "os/env.h"
#include "os/path.h"
#include "os/sha256.h"

#define DOCKER_FILE_MAX_BYTES (4 * MIB)
#define CONNECT_LIMIT_S 10

int locate_connect(const char *socket_path) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    struct timeval limit = {.tv_sec = CONNECT_LIMIT_S};
    if (strlen(socket_path) >= sizeof address.sun_path) {
        errno = ENAMETOOLONG;
        return -1;
    }
    memcpy(address.sun_path, socket_path, strlen(socket_path) + 1);
    int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    int result = fd >= 0 ? fcntl(fd, F_SETFD, FD_CLOEXEC) : -1;
    if (result >= 0)
        result = setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
    if (result >= 0)
        result = connect(fd, (struct sockaddr *)&address, sizeof address);
    if (result < 0)
        fd_close(&fd);
    return fd;
}

/* On macOS, Podman's socket is in the user's private temporary folder. The system is asked for that
 * folder, as a client may not pass TMPDIR on. */
static void add_podman_machine(struct strv *paths) {
#ifdef __APPLE__
    char folder[SOCKET_PATH_BYTES]; /* ends in a slash */
    size_t size = confstr(_CS_DARWIN_USER_TEMP_DIR, folder, sizeof folder);
    if (size > 0 && size <= sizeof folder)
        strv_addf(paths, "%spodman/podman-machine-default-api.sock", folder);
#else
    (void)paths;
#endif
}

/* The engines that keep their socket in the home folder. `login_folder` exists if one that starts
 * at login is installed. */
static const struct {
    const char *socket;
    const char *login_folder;
} desktop_engines[] = {
    {".docker/run/docker.sock", "~/.docker/run"},         /* Docker Desktop, macOS */
    {".docker/desktop/docker.sock", "~/.docker/desktop"}, /* Docker Desktop, Linux */
    {".colima/default/docker.sock", "~/.colima"},
    {".config/colima/default/docker.sock", NULL},
    {".orbstack/run/docker.sock", "~/.orbstack"},
    {".rd/docker.sock", "~/.rd"}, /* Rancher Desktop */
    {".local/share/containers/podman/machine/podman.sock", NULL},
};

bool locate_has_login_engine(void) {
    for (size_t i = 0; i < COUNT_OF(desktop_engines); i++) {
        const char *folder = desktop_engines[i].login_folder;
        AUTO_FREE char *path = folder != NULL ? path_absolute("/", folder, NULL) : NULL;
        if (path != NULL && path_is_folder(path))
            return true;
    }
    return false;
}

static void add_known_places(struct strv *paths) {
    char usual_runtime[32];
    snprintf(usual_runtime, sizeof usual_runtime, "/run/user/%u", (unsigned)getuid());
    const char *runtime = env_or("XDG_RUNTIME_DIR", usual_runtime);
    const char *home = caller_home(NULL);

    strv_addf(paths, "%s/docker.sock", runtime);
    strv_add(paths, "/var/run/docker.sock");
    for (size_t i = 0; home != NULL && i < COUNT_OF(desktop_engines); i++)
        strv_addf(paths, "%s/%s", home, desktop_engines[i].socket);
    add_podman_machine(paths);
    strv_addf(paths, "%s/podman/podman.sock", runtime);
    strv_add(paths, "/run/podman/podman.sock");
}

char *locate_docker_file(const char *name, struct error *err) {
    AUTO_FREE char *folder = path_absolute(NULL, env_or("DOCKER_CONFIG", "~/.docker"), err);
    return folder != NULL ? path_absolute(folder, name, err) : NULL;
}

cJSON *locate_read_docker_file(const char *name) {
    AUTO_FREE char *path = locate_docker_file(name, NULL);
    AUTO_BUF struct buf text = {.secret = true};
    if (path == NULL || file_read(path, DOCKER_FILE_MAX_BYTES, &text, NULL) < 0)
        return NULL;
    return cJSON_ParseWithLength(buf_str(&text), text.len);
}

/* Where the user has pointed Docker. */
struct engine_address {
    struct buf address; /* empty if nowhere */
    struct buf origin;
};

static void address_free(struct engine_address *named) {
    buf_free(&named->address);
    buf_free(&named->origin);
}

static int read_context(struct engine_address *named, struct error *err) {
    AUTO_JTREE cJSON *config = locate_read_docker_file("config.json");
    const char *name = env_or("DOCKER_CONTEXT", jtree_text(config, "currentContext"));
    if (name[0] == '\0' || strcmp(name, "default") == 0)
        return 0;
    char file[128];
    snprintf(file, sizeof file, "contexts/meta/%s/meta.json", sha256_of(span_of(name)).hex);
    AUTO_JTREE cJSON *meta = locate_read_docker_file(file);
    const char *host = jtree_text(jtree_get(jtree_get(meta, "Endpoints"), "docker"), "Host");
    if (host[0] == '\0')
        return error_set(err,
                         "cannot read the Docker context '%s'; choose another with "
                         "`docker context use`, or set DOCKER_HOST",
                         name);
    buf_add_str(&named->address, host);
    buf_printf(&named->origin, "the Docker context '%s'", name);
    return 0;
}

/* Leaves a socket's path in named->address, or nothing. */
static int read_named_address(struct engine_address *named, struct error *err) {
    static const char scheme[] = "unix://";
    buf_add_str(&named->address, env_or("DOCKER_HOST", ""));
    if (named->address.len > 0)
        buf_add_str(&named->origin, "DOCKER_HOST");
    else if (read_context(named, err) < 0)
        return -1;
    if (named->address.len == 0)
        return 0;
    char *address = named->address.data;
    const char *scheme_end = strstr(address, "://");
    if (scheme_end == NULL)
        return error_set(err, "%s is '%s', which has no scheme; write unix:///path/to/docker.sock",
                         buf_str(&named->origin), address);
    if (!span_starts(span_of(address), scheme))
        return error_set(err,
                         "%s uses %.*s://, which is not supported: a box mounts this machine's "
                         "folders, so it needs a local engine; use unix:///path/to/docker.sock",
                         buf_str(&named->origin), SPAN_ARG(span_between(address, scheme_end)));
    size_t len = named->address.len - strlen(scheme);
    memmove(address, address + strlen(scheme), len);
    buf_truncate(&named->address, len);
    return len > 0 ? 0 : error_set(err, "%s names no socket", buf_str(&named->origin));
}

static bool take_if_listening(const char *path, char socket[SOCKET_PATH_BYTES]) {
    AUTO_FD int fd = locate_connect(path);
    if (fd >= 0)
        snprintf(socket, SOCKET_PATH_BYTES, "%s", path);
    return fd >= 0;
}

static int no_permission(const char *path, struct error *err) {
    return error_set(err,
                     "no permission to use the engine's socket %s; add yourself to the group that "
                     "owns it (usually `sudo usermod -aG docker $USER`) and log in again, or use "
                     "a rootless engine",
                     path);
}

static int search_known_places(char socket[SOCKET_PATH_BYTES], struct error *err) {
    AUTO_STRV struct strv paths = {0};
    add_known_places(&paths);
    const char *forbidden = NULL;
    for (size_t i = 0; i < paths.len; i++) {
        if (take_if_listening(paths.items[i], socket))
            return 0;
        if (errno == EACCES && forbidden == NULL && access(paths.items[i], F_OK) == 0)
            forbidden = paths.items[i];
    }
    if (forbidden != NULL)
        return no_permission(forbidden, err);
    return error_set(err,
                     "no container engine is running; start Docker (or Docker Desktop, "
                     "Colima, OrbStack or Podman's service), or set DOCKER_HOST to its socket");
}

int locate_engine(char socket[SOCKET_PATH_BYTES], struct error *err) {
    AUTO(address_free) struct engine_address named = {0};
    if (read_named_address(&named, err) < 0)
        return -1;
    const char *path = buf_str(&named.address);
    if (path[0] == '\0')
        return search_known_places(socket, err);
    if (take_if_listening(path, socket))
        return 0;
    if (errno == EACCES)
        return no_permission(path, err);
    return error_set(err, "no container engine is running at %s (%s); start it, or change %s", path,
                     strerror(errno), buf_str(&named.origin));
}

void locate_all_sockets(struct strv *paths) {
    AUTO(address_free) struct engine_address named = {0};
    if (read_named_address(&named, NULL) == 0 && named.address.len > 0)
        strv_add(paths, buf_str(&named.address));
    add_known_places(paths);
    strv_add(paths, "/run/containerd/containerd.sock");
}
