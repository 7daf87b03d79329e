#include "init/pod.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "wire/setup.h"

#define WATCH_INTERVAL_MS 1000
#define TOKEN_PATH "/var/run/secrets/kubernetes.io/serviceaccount/token"
#define PORT_PREFIX "KUBERNETES_PORT_"

static bool is_not_root(void) {
    return getuid() != 0 && geteuid() != 0;
}

static bool has_no_token(void) {
    return access(TOKEN_PATH, R_OK) < 0;
}

const struct control pod_controls[] = {
    {is_not_root, "root user", "not used", "the user is root"},
    {has_no_token, "service account token", "none", "there is a service account token"},
};

bool pod_is_service_variable(struct span name) {
    if (span_starts(name, PORT_PREFIX)) {
        struct span rest = span_skip(name, strlen(PORT_PREFIX));
        return rest.len > 0 && rest.ptr[0] >= '0' && rest.ptr[0] <= '9';
    }
    return span_is(name, "KUBERNETES_PORT") || span_is(name, "KUBERNETES_SERVICE_HOST") ||
           span_starts(name, "KUBERNETES_SERVICE_PORT");
}

/* No setting of a pod turns these off. A client library that sees them takes itself to be in a
 * cluster, and ignores what it was told to use. The set-up's own variables are added later. */
static void drop_service_variables(void) {
    char **kept = environ;
    for (char **variable = environ; *variable != NULL; variable++)
        if (!pod_is_service_variable(text_before(*variable, "=")))
            *kept++ = *variable;
    *kept = NULL;
}

static void add_service_target(struct policy_probe *policy) {
    const char *host = getenv("KUBERNETES_SERVICE_HOST");
    const char *port = getenv("KUBERNETES_SERVICE_PORT");
    if (host == NULL || port == NULL)
        return;
    AUTO_BUF struct buf target = {0};
    text_put_host(&target, host);
    buf_printf(&target, ":%s", port);
    if (!target.failed)
        (void)policy_probe_add_target(policy, buf_str(&target), NULL);
}

/* A target that cannot be used is left out, so that the host hears of it from pod_confirm. */
int pod_open(struct pod *pod, char **targets, int interrupt, struct error *err) {
    pod->is_pod = true;
    for (size_t i = 0; i < POD_TARGETS_MAX && targets[i] != NULL; i++)
        (void)policy_probe_add_target(&pod->policy, targets[i], NULL);
    add_service_target(&pod->policy);
    drop_service_variables();
    if (targets[0] != NULL)
        policy_probe_begin(&pod->policy);
    return pod_session_await(&pod->session, interrupt, err);
}

static int confirm_policy(struct pod *pod, struct span setup, struct init_channel *channel,
                          struct error *err) {
    bool is_accepted = setup_get(setup, SETUP_ACCEPTS_UNENFORCED) != NULL;
    struct error seen;
    pod->watches_policy = !is_accepted;
    if (policy_probe_confirm(&pod->policy, !is_accepted, &seen) == 0)
        return 0;
    if (!is_accepted)
        return error_set(err,
                         "refusing to start: %s; use a network plug-in that enforces policies and "
                         "see that no other policy opens the pod, or pass "
                         "--accept-unenforced-policy to let the server reach all that a pod can",
                         seen.text);
    init_channel_send(channel, FRAME_UNENFORCED, STREAM_NONE, span_of(seen.text));
    return 0;
}

int pod_confirm(struct pod *pod, struct span setup, struct init_channel *channel,
                struct error *err) {
    for (size_t i = 0; i < COUNT_OF(pod_controls); i++)
        if (!pod_controls[i].holds())
            return error_set(err,
                             "refusing to start: the cluster made a pod in which %s; check the "
                             "admission webhooks and policies that change pods in this namespace",
                             pod_controls[i].otherwise);
    return setup_get(setup, SETUP_ISOLATED) != NULL ? confirm_policy(pod, setup, channel, err) : 0;
}

/* The file lies on the node's disk, and the kubelet reads it once we have ended. */
static void empty_termination_log(void) {
    struct stat status;
    if (lstat(POD_TERMINATION_LOG, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0)
        while (truncate(POD_TERMINATION_LOG, 0) < 0 && errno == EINTR)
            continue;
}

bool pod_watch(struct pod *pod) {
    if (!pod->is_pod || clock_ms() - pod->watched_at < WATCH_INTERVAL_MS)
        return true;
    pod->watched_at = clock_ms();
    empty_termination_log();
    return !pod->watches_policy || !policy_probe_has_new_answer(&pod->policy);
}

void pod_close(struct pod *pod) {
    if (!pod->is_pod)
        return;
    pod_session_close(&pod->session);
    empty_termination_log();
}
