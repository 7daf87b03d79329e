#include "launcher/kubernetes/facts.h"

#include <stdio.h>
#include <time.h>

#include "base/file.h"
#include "base/text.h"
#include "launcher/kubernetes/names.h"
#include "launcher/kubernetes/pod_status.h"
#include "os/dirs.h"
#include "os/env.h"
#include "os/settings.h"
#include "os/sha256.h"
#include "os/timestamp.h"
#include "wire/pod.h"

#define REQUEST_LIMIT_S 60  /* as long as a busy API server gives itself */
#define CACHE_MAX_AGE_S 300 /* short, as silence from a target that has moved proves nothing */
#define CACHE_MAX_BYTES (64 * KIB)
#define ACCOUNT_NAMESPACE_FILE "/var/run/secrets/kubernetes.io/serviceaccount/namespace"

static const cJSON *find_named(const cJSON *config, const char *list, const char *name) {
    const cJSON *item;
    cJSON_ArrayForEach(item, jtree_get(config, list)) {
        if (strcmp(jtree_text(item, "name"), name) == 0)
            return item;
    }
    return NULL;
}

/* As kubectl chooses it, when the context names none. */
static char *fallback_namespace(bool is_in_pod) {
    AUTO_BUF struct buf text = {0};
    buf_add_str(&text, is_in_pod ? env_or("POD_NAMESPACE", "") : "");
    if (is_in_pod && text.len == 0)
        (void)file_read(ACCOUNT_NAMESPACE_FILE, KIB, &text, NULL);
    return text_copy(text.len > 0 ? text_trim(buf_view(&text)) : span_of("default"));
}

/* Without a server, kubectl would try port 8080 of this machine. */
static int take_context(const cJSON *config, struct kubectl *kubectl, struct error *err) {
    const char *name = jtree_text(config, "current-context");
    const cJSON *context = jtree_get(find_named(config, "contexts", name), "context");
    const cJSON *cluster = find_named(config, "clusters", jtree_text(context, "cluster"));
    const char *server = jtree_text(jtree_get(cluster, "cluster"), "server");
    const char *service = env_get("KUBERNETES_SERVICE_HOST");
    if (server[0] == '\0' && service == NULL)
        return error_set_kind(err, ERROR_UNAVAILABLE,
                              "kubectl has no current context with a cluster; set KUBECONFIG, or "
                              "choose one with `kubectl config use-context`");
    if (server[0] != '\0') {
        kubectl->context = text_copy(span_of(name));
        kubectl->server = text_copy(span_of(server));
    } else {
        AUTO_BUF struct buf host = {0};
        text_put_host(&host, service);
        kubectl->server =
            text_format("https://%s:%s", buf_str(&host), env_or("KUBERNETES_SERVICE_PORT", "443"));
    }
    const char *namespace = jtree_text(context, "namespace");
    if (kubectl->namespace == NULL)
        kubectl->namespace = namespace[0] != '\0' ? text_copy(span_of(namespace))
                                                  : fallback_namespace(service != NULL);
    if (!object_name_is_valid(kubectl->namespace))
        return error_set(err,
                         "'%.80s' cannot be a namespace; name one with --launcher "
                         "kubernetes:NAMESPACE",
                         kubectl->namespace);
    return 0;
}

/* `config view` leaves out keys and tokens. */
int facts_read_context(struct kubectl *kubectl, const char *namespace, struct error *err) {
    static const char *const view[] = {"config", "view", "--output=json", NULL};
    kubectl->program = kubectl_find(err);
    if (kubectl->program == NULL)
        return -1;
    char unknown[] = "?";
    struct kubectl unplaced = {.program = kubectl->program,
                               .server = unknown,
                               .namespace = unknown,
                               .limit_s = REQUEST_LIMIT_S};
    AUTO_JTREE cJSON *config = NULL;
    if (kubectl_run(&unplaced, view, &(struct kubectl_call){.reply = &config}, err) < 0)
        return error_wrap(err, "cannot read the kubeconfig");
    kubectl->limit_s = REQUEST_LIMIT_S;
    kubectl->namespace = namespace != NULL ? text_copy(span_of(namespace)) : NULL;
    return take_context(config, kubectl, err);
}

void facts_free_context(struct kubectl *kubectl) {
    free(kubectl->program);
    free(kubectl->context);
    free(kubectl->namespace);
    free(kubectl->server);
}

/* A host name is left out, as a pod under the policy can look up none. */
static bool is_address_and_port(const char *text) {
    const char *allowed = text[0] == '[' ? "0123456789abcdefABCDEF.:[]" : "0123456789.:";
    return strchr(text, ':') != NULL && text[strspn(text, allowed)] == '\0';
}

void facts_take(const cJSON *answers, struct cluster_facts *facts) {
    const cJSON *version = jtree_get(answers, "version");
    const char *slash = strchr(jtree_text(version, "platform"), '/');
    snprintf(facts->version, sizeof facts->version, "%s", jtree_text(version, "gitVersion"));
    snprintf(facts->arch, sizeof facts->arch, "%s", slash != NULL ? slash + 1 : "amd64");
    strv_free(&facts->targets);
    const cJSON *item;
    cJSON_ArrayForEach(item, jtree_get(jtree_get(answers, "api"), "serverAddressByClientCIDRs")) {
        const char *target = jtree_text(item, "serverAddress");
        if (is_address_and_port(target) && facts->targets.len < POD_TARGETS_MAX)
            strv_add(&facts->targets, target);
    }
}

static cJSON *read_cache(const char *file) {
    struct stat status;
    AUTO_BUF struct buf text = {0};
    if (stat(file, &status) < 0 ||
        llabs((long long)(time(NULL) - status.st_mtime)) > CACHE_MAX_AGE_S)
        return NULL;
    return file_read(file, CACHE_MAX_BYTES, &text, NULL) == 0 ? cJSON_Parse(buf_str(&text)) : NULL;
}

static void write_cache(const char *file, const cJSON *answers) {
    AUTO_BUF struct buf text = {0};
    if (jtree_print(answers, false, &text, NULL) == 0)
        (void)file_replace(file, buf_view(&text), 0600, NULL);
}

/* Any login may ask for these two. */
static cJSON *ask(const struct kubectl *kubectl, struct error *err) {
    static const char *const paths[] = {"version", "api"};
    cJSON *answers = cJSON_CreateObject();
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        cJSON *answer = NULL;
        if (kubectl_call(kubectl, &(struct kubectl_call){.reply = &answer}, err, "/%s", paths[i]) <
            0) {
            cJSON_Delete(answers);
            return NULL;
        }
        jtree_attach(answers, paths[i], answer);
    }
    return answers;
}

/* Listing nodes needs rights beyond a namespace, so they are taken to be like the API server. */
static int choose_arch(struct cluster_facts *facts, struct error *err) {
    const char *arch = setting_text(SETTING_NODE_ARCH);
    if (arch == NULL)
        return 0;
    if (!object_name_is_valid(arch) || strlen(arch) >= sizeof facts->arch)
        return error_set(err, "%s is '%s'; set it to amd64 or arm64",
                         setting_name(SETTING_NODE_ARCH), arch);
    snprintf(facts->arch, sizeof facts->arch, "%s", arch);
    return 0;
}

int facts_read(const struct kubectl *kubectl, bool must_be_fresh, struct cluster_facts *facts,
               struct error *err) {
    AUTO_FREE char *key =
        text_format("%s %s", kubectl->server, kubectl->context != NULL ? kubectl->context : "");
    AUTO_FREE char *name = text_format("clusters/%s.v1.json", sha256_of(span_of(key)).hex);
    AUTO_FREE char *file = dirs_prepare(DIR_CACHE, name, NULL);
    AUTO_JTREE cJSON *answers = file != NULL && !must_be_fresh ? read_cache(file) : NULL;
    if (answers == NULL) {
        answers = ask(kubectl, err);
        if (answers == NULL)
            return -1;
        if (file != NULL)
            write_cache(file, answers);
    }
    facts_take(answers, facts);
    return choose_arch(facts, err);
}

/* kubectl shows no Date header. From Kubernetes 1.28 any login may ask who it is, which stores
 * nothing, and the answer has a time of creation. */
int64_t facts_ask_time_ms(const struct kubectl *kubectl) {
    AUTO_JTREE cJSON *review = cJSON_CreateObject();
    cJSON_AddStringToObject(review, "apiVersion", "authentication.k8s.io/v1");
    cJSON_AddStringToObject(review, "kind", "SelfSubjectReview");
    AUTO_JTREE cJSON *answer = NULL;
    (void)kubectl_call(kubectl, &(struct kubectl_call){.body = review, .reply = &answer}, NULL,
                       "/apis/authentication.k8s.io/v1/selfsubjectreviews");
    int64_t ours_ms = timestamp_now_ms();
    return ours_ms - object_age_s(answer, ours_ms) * 1000;
}
