#include "launcher/kubernetes/kubectl.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "launcher/kubernetes/complaint.h"
#include "os/env.h"
#include "os/program.h"

#define ABANDON_CHECK_MS 100
#define EXIT_LIMIT_MS 2000
#define COMPLAINT_LIMIT_MS 100 /* a login plug-in may keep kubectl's stderr open */
#define READ_STEP_BYTES (64 * KIB)
#define REPLY_MAX_BYTES (64 * MIB) /* some thousands of pods */

char *kubectl_find(struct error *err) {
    static const char *const places[] = {"~/.local/bin",       "~/.docker/bin", "~/.rd/bin",
                                         "~/.nix-profile/bin", "/snap/bin",     NULL};
    char *program = program_find("kubectl", places);
    if (program == NULL)
        error_format(err, "the launcher kubernetes needs kubectl, which is not in PATH; install "
                          "it, or use --launcher docker");
    return program;
}

/* With most other flags, such as --request-timeout, kubectl ignores a pod's service account. */
void kubectl_command(const struct kubectl *kubectl, const char *const *words, struct strv *argv) {
    strv_add(argv, kubectl->program);
    if (kubectl->context != NULL)
        strv_addf(argv, "--context=%s", kubectl->context);
    for (; *words != NULL; words++)
        strv_add(argv, *words);
}

/* It has a group of its own, so that Ctrl-C reaches only us, and a kill its login plug-in too. */
int kubectl_start(const struct kubectl *kubectl, const char *const *words,
                  struct kubectl_process *child, struct error *err) {
    AUTO_STRV struct strv argv = {0};
    kubectl_command(kubectl, words, &argv);
    int stream[2] = {-1, -1};
    int errors[2] = {-1, -1};
    pid_t pid = -1;
    if (fd_socket_pair(stream) == 0 && fd_pipe(errors) == 0 &&
        fd_set_nonblocking(stream[0], true) == 0) {
        const int fds[PROCESS_FDS] = {stream[1], stream[1], errors[1], PROCESS_FD_NULL};
        pid = process_spawn(argv.items, environ, fds, true);
    }
    fd_close(&stream[1]);
    fd_close(&errors[1]);
    if (pid < 0) {
        fd_close(&stream[0]);
        fd_close(&errors[0]);
        return error_errno(err, "cannot run %s", kubectl->program);
    }
    *child = (struct kubectl_process){.process = {.pid = pid, .output = stream[0], .errors = -1},
                                      .errors.fd = errors[0]};
    return 0;
}

/* Waits a short while for `events` on its socket. Returns those that came, or -1. */
static int await(const struct kubectl *kubectl, struct kubectl_process *child, short events,
                 int64_t deadline, struct error *err) {
    if (kubectl->abandon != NULL && *kubectl->abandon)
        return error_set(err, "stopped while waiting for the cluster");
    int left_ms = clock_left_ms(deadline);
    int ready = stderr_tail_poll(&child->errors, child->process.output, events,
                                 left_ms < ABANDON_CHECK_MS ? left_ms : ABANDON_CHECK_MS);
    return ready < 0 ? error_errno(err, "cannot wait for kubectl") : ready;
}

int kubectl_read(const struct kubectl *kubectl, struct kubectl_process *child, int64_t deadline,
                 struct buf *output, struct error *err) {
    int ready = await(kubectl, child, POLLIN, deadline, err);
    if (ready <= 0)
        return ready < 0 ? -1 : 1;
    char *room = memory_check(buf_reserve(output, READ_STEP_BYTES));
    ssize_t count = read(child->process.output, room, READ_STEP_BYTES);
    buf_grew(output, count > 0 ? (size_t)count : 0);
    return count > 0 || (count < 0 && (errno == EAGAIN || errno == EINTR));
}

int kubectl_finish(const struct kubectl *kubectl, struct kubectl_process *child,
                   struct error *err) {
    child->process.deadline = clock_ms() + EXIT_LIMIT_MS;
    int status = child->process.pid > 0 ? process_wait(&child->process, NULL) : -1;
    child->was_killed = child->process.pid > 0;
    process_abort(&child->process);
    if (status == 0)
        return 0;
    stderr_tail_read_all(&child->errors, clock_ms() + COMPLAINT_LIMIT_MS);
    return complaint_explain(buf_view(&child->errors.text), kubectl->server, kubectl->namespace,
                             err);
}

void kubectl_abort(struct kubectl_process *child) {
    process_abort(&child->process);
    stderr_tail_free(&child->errors);
}

/* A kubectl that has failed takes no more, and its complaint will say why. */
static int send_input(const struct kubectl *kubectl, struct kubectl_process *child,
                      struct span input, int64_t deadline, struct error *err) {
    while (input.len > 0 && clock_ms() < deadline) {
        if (await(kubectl, child, POLLOUT, deadline, err) < 0)
            return -1;
        ssize_t count = write(child->process.output, input.ptr, input.len);
        if (count < 0 && errno != EAGAIN && errno != EINTR)
            break;
        input = span_skip(input, count > 0 ? (size_t)count : 0);
    }
    (void)shutdown(child->process.output, SHUT_WR);
    return 0;
}

static int exchange(const struct kubectl *kubectl, struct kubectl_process *child, struct span input,
                    struct buf *output, struct error *err) {
    int64_t deadline = clock_ms() + (int64_t)kubectl->limit_s * 1000;
    if (send_input(kubectl, child, input, deadline, err) < 0)
        return -1;
    int more;
    while ((more = kubectl_read(kubectl, child, deadline, output, err)) > 0) {
        if (output->len > REPLY_MAX_BYTES)
            return error_set(err, "kubectl printed more than %zu MiB", REPLY_MAX_BYTES / MIB);
        if (clock_ms() >= deadline)
            return error_set_kind(err, ERROR_UNAVAILABLE,
                                  "the cluster at %s did not answer within %d s; check that "
                                  "`kubectl version` reaches it, and asks for no login",
                                  kubectl->server, kubectl->limit_s);
    }
    return more < 0 ? -1 : kubectl_finish(kubectl, child, err);
}

int kubectl_run(const struct kubectl *kubectl, const char *const *words,
                const struct kubectl_call *call, struct error *err) {
    AUTO_BUF struct buf input = {0};
    AUTO_BUF struct buf output = {0};
    AUTO_KUBECTL_PROCESS struct kubectl_process child = KUBECTL_PROCESS_NONE;
    if (call->body != NULL && jtree_print(call->body, false, &input, err) < 0)
        return -1;
    if (kubectl_start(kubectl, words, &child, err) < 0)
        return -1;
    if (exchange(kubectl, &child, buf_view(&input), &output, err) < 0)
        return -1;
    if (call->reply != NULL && (*call->reply = cJSON_Parse(buf_str(&output))) == NULL)
        return error_set(err, "%s printed something other than JSON; check that it is kubectl",
                         kubectl->program);
    return 0;
}

/* With --raw, kubectl makes the one request, and does not first ask what the server offers. */
int kubectl_call(const struct kubectl *kubectl, const struct kubectl_call *call, struct error *err,
                 const char *path_format, ...) {
    AUTO_BUF struct buf path = {0};
    va_list args;
    va_start(args, path_format);
    buf_vprintf(&path, path_format, args);
    va_end(args);
    const char *post[] = {"create", "--raw", buf_str(&path), "--filename=-", NULL};
    const char *other[] = {call->is_delete ? "delete" : "get", "--raw", buf_str(&path), NULL};
    return kubectl_run(kubectl, call->body != NULL ? post : other, call, err);
}

struct collection kubectl_collection(const struct kubectl *kubectl, const char *resource) {
    bool is_core = strcmp(resource, "networkpolicies") != 0;
    struct collection collection;
    snprintf(collection.path, sizeof collection.path, "%s/namespaces/%s/%s",
             is_core ? "/api/v1" : "/apis/networking.k8s.io/v1", kubectl->namespace, resource);
    return collection;
}

int kubectl_list(const struct kubectl *kubectl, const char *resource, const char *query,
                 cJSON **list, struct error *err) {
    return kubectl_call(kubectl, &(struct kubectl_call){.reply = list}, err, "%s?%s",
                        kubectl_collection(kubectl, resource).path, query);
}

/* 1 if the object was there, 0 if not, or -1. */
static int call_on_object(const struct kubectl *kubectl, const struct kubectl_call *call,
                          const char *resource, const char *name, struct error *err) {
    struct error failure;
    if (kubectl_call(kubectl, call, &failure, "%s/%s", kubectl_collection(kubectl, resource).path,
                     name) == 0)
        return 1;
    return failure.kind == ERROR_NOT_FOUND ? 0 : error_copy(err, &failure);
}

int kubectl_get(const struct kubectl *kubectl, const char *resource, const char *name,
                cJSON **object, struct error *err) {
    return call_on_object(kubectl, &(struct kubectl_call){.reply = object}, resource, name, err);
}

int kubectl_create(const struct kubectl *kubectl, const char *resource, const cJSON *object,
                   struct error *err) {
    struct error failure;
    if (kubectl_call(kubectl, &(struct kubectl_call){.body = object}, &failure, "%s",
                     kubectl_collection(kubectl, resource).path) == 0)
        return 1;
    return failure.kind == ERROR_TRY_AGAIN ? 0 : error_copy(err, &failure);
}

int kubectl_delete(const struct kubectl *kubectl, const char *resource, const char *name,
                   struct error *err) {
    return call_on_object(kubectl, &(struct kubectl_call){.is_delete = true}, resource, name, err);
}
