#include "launcher/kubernetes/ops.h"

#include <stdio.h>

#include "launcher/kubernetes/cluster.h"
#include "launcher/kubernetes/images.h"
#include "launcher/kubernetes/launch.h"
#include "launcher/kubernetes/objects.h"
#include "launcher/kubernetes/pods.h"
#include "launcher/kubernetes/volumes.h"

#define NODE_MAX_CPUS 1024 /* a pod's limit may be above what its node has */

static void describe(struct cluster *cluster) {
    const char *version = cluster->facts.version;
    snprintf(cluster->address, sizeof cluster->address, "%.256s, namespace %s",
             cluster->kubectl.server, cluster->kubectl.namespace);
    snprintf(cluster->description, sizeof cluster->description, "Kubernetes%s%s at %s",
             version[0] != '\0' ? " " : "", version, cluster->address);
}

/* A kubelet gives no swap to a pod by default. Only its own podPidsLimit bounds processes. */
static int read_info(struct launcher *launcher, bool must_be_fresh, struct launcher_info *info,
                     struct error *err) {
    struct cluster *cluster = cluster_of(launcher);
    if (facts_read(&cluster->kubectl, must_be_fresh, &cluster->facts, err) < 0)
        return -1;
    describe(cluster);
    *info = (struct launcher_info){
        .cpus = NODE_MAX_CPUS,
        .user = {POD_USER, POD_USER},
        .is_remote = true,
        .limits_memory = true,
        .limits_swap = true,
        .limits_cpu = true,
        .node_limits_pids = true,
    };
    snprintf(info->arch, sizeof info->arch, "%s", cluster->facts.arch);
    return 0;
}

/* A runtime is a RuntimeClass. Reading one needs rights beyond a namespace, so the cluster judges
 * the name, and the init expects of it all that it does of an ordinary runtime. */
static int find_runtime(struct launcher *launcher, const char *name, struct runtime *runtime,
                        struct error *err) {
    (void)launcher;
    *runtime = (struct runtime){.kind = RUNTIME_ORDINARY};
    if (name != NULL && strlen(name) >= sizeof runtime->name)
        return error_set(err, "a runtime's name has at most %d bytes", RUNTIME_NAME_MAX_BYTES);
    snprintf(runtime->name, sizeof runtime->name, "%s", name != NULL ? name : "");
    return 0;
}

static void close_cluster(struct launcher *launcher) {
    struct cluster *cluster = cluster_of(launcher);
    pod_link_remove(&cluster->link, &cluster->kubectl);
    facts_free_context(&cluster->kubectl);
    strv_free(&cluster->facts.targets);
    free(cluster);
}

static const struct launcher_ops kubernetes_ops = {
    .read_info = read_info,
    .find_runtime = find_runtime,
    .find_image = kubernetes_find_image,
    .get_image = kubernetes_get_image,
    .await_removal = kubernetes_await_removal,
    .create = kubernetes_create,
    .start = kubernetes_start,
    .reap = kubernetes_reap,
    .remove = kubernetes_remove,
    .list = kubernetes_list,
    .stop = kubernetes_stop,
    .inspect = kubernetes_inspect,
    .prune = kubernetes_prune,
    .remove_volume = kubernetes_remove_volume,
    .close = close_cluster,
};

struct launcher *kubernetes_open(const struct launcher_choice *choice, struct error *err) {
    struct cluster *cluster = NEW(struct cluster);
    cluster->link = POD_LINK_NONE;
    cluster->accepts_unenforced_policy = choice->accepts_unenforced_policy;
    const char *namespace = choice->namespace[0] != '\0' ? choice->namespace : NULL;
    if (facts_read_context(&cluster->kubectl, namespace, err) < 0) {
        close_cluster(&cluster->launcher);
        return NULL;
    }
    describe(cluster);
    cluster->launcher = (struct launcher){
        .ops = &kubernetes_ops, .address = cluster->address, .description = cluster->description};
    return &cluster->launcher;
}
