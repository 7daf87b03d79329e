#include "launcher/kubernetes/pods.h"

#include "base/text.h"
#include "engine/labels.h"
#include "launcher/kubernetes/cluster.h"
#include "launcher/kubernetes/objects.h"
#include "launcher/kubernetes/pod_status.h"
#include "os/owner.h"
#include "os/timestamp.h"

#define OUR_PODS "labelSelector=" POD_LABEL
/* A running orphan ends by itself, and a large namespace has too many to list at each launch. */
#define OUR_PODS_AT_REST OUR_PODS "&fieldSelector=status.phase!%3DRunning"
#define SWEEP_MAX_PODS 16
#define INIT_GRACE_S 86400 /* a colleague with another release may be about to use it */

static bool is_orphan(const cJSON *pod, int64_t now_ms) {
    return owner_state(object_annotation(pod, LABEL_OWNER), false) == OWNER_ENDED ||
           pod_is_left_over(pod, now_ms);
}

int kubernetes_list(struct launcher *launcher, struct box_list *list, struct error *err) {
    AUTO_JTREE cJSON *pods = NULL;
    if (kubectl_list(&cluster_of(launcher)->kubectl, "pods", OUR_PODS, &pods, err) < 0)
        return -1;
    const cJSON *pod;
    cJSON_ArrayForEach(pod, jtree_get(pods, "items")) {
        if (!object_name_is_valid(object_name(pod)))
            continue;
        /* A pod's status may still say that it is pending when its server has begun to answer. */
        enum pod_state state = pod_status_read(pod).state;
        *ARRAY_ADD(list->items, list->len) = (struct listed_box){
            .id = listed_box_id(object_annotation(pod, LABEL_ID), object_name(pod)),
            .handle = text_copy(span_of(object_name(pod))),
            .started = text_copy(span_of(object_annotation(pod, LABEL_STARTED))),
            .is_running = state == POD_RUNNING || state == POD_PENDING,
            .is_orphan = is_orphan(pod, timestamp_now_ms()),
            .is_foreign =
                owner_state(object_annotation(pod, LABEL_OWNER), false) == OWNER_ELSEWHERE,
        };
    }
    return 0;
}

/* A deletion with the pod's own grace period sends the init TERM. */
int kubernetes_stop(struct launcher *launcher, const char *handle, bool force, struct error *err) {
    const struct kubectl *kubectl = &cluster_of(launcher)->kubectl;
    if (force)
        return pod_delete_now(kubectl, handle, err);
    return kubectl_delete(kubectl, "pods", handle, err) < 0 ? -1 : 0;
}

int kubernetes_inspect(struct launcher *launcher, const char *handle, cJSON **report,
                       struct error *err) {
    if (kubectl_get(&cluster_of(launcher)->kubectl, "pods", handle, report, err) < 0)
        return -1;
    cJSON *metadata = cJSON_GetObjectItemCaseSensitive(*report, "metadata");
    cJSON_DeleteItemFromObjectCaseSensitive(metadata, "managedFields");
    return 0;
}

void pods_sweep(const struct kubectl *kubectl, int64_t now_ms) {
    AUTO_JTREE cJSON *pods = NULL;
    (void)kubectl_list(kubectl, "pods", OUR_PODS_AT_REST, &pods, NULL);
    size_t swept = 0;
    const cJSON *pod;
    cJSON_ArrayForEach(pod, jtree_get(pods, "items")) {
        if (!object_name_is_valid(object_name(pod)) || !is_orphan(pod, now_ms))
            continue;
        if (pod_delete_now(kubectl, object_name(pod), NULL) < 0 || ++swept == SWEEP_MAX_PODS)
            return;
    }
}

static bool is_dead(const cJSON *pod, int64_t now_ms) {
    return pod_status_read(pod).state == POD_ENDED || is_orphan(pod, now_ms);
}

static void prune_pod(const struct kubectl *kubectl, const struct prune_options *options,
                      const cJSON *pod) {
    struct error failure;
    int result = options->is_dry_run ? 0 : pod_delete_now(kubectl, object_name(pod), &failure);
    AUTO_FREE char *id = listed_box_id(object_annotation(pod, LABEL_ID), object_name(pod));
    options->note(options->context, "pod", id, result < 0 ? &failure : NULL);
}

static void add_mounted_maps(const cJSON *pod, struct strv *names) {
    const cJSON *volume;
    cJSON_ArrayForEach(volume, jtree_get(jtree_get(pod, "spec"), "volumes")) {
        const char *name = jtree_text(jtree_get(volume, "configMap"), "name");
        if (!strv_has(names, name))
            strv_add(names, name);
    }
}

static int prune_inits(const struct kubectl *kubectl, const struct prune_options *options,
                       const struct strv *needed, int64_t now_ms, struct error *err) {
    AUTO_JTREE cJSON *maps = NULL;
    if (kubectl_list(kubectl, "configmaps", "labelSelector=" INIT_LABEL, &maps, err) < 0)
        return -1;
    const cJSON *map;
    cJSON_ArrayForEach(map, jtree_get(maps, "items")) {
        const char *name = object_name(map);
        if (!object_name_is_valid(name) || strv_has(needed, name) ||
            object_age_s(map, now_ms) < INIT_GRACE_S)
            continue;
        struct error failure;
        int removed =
            options->is_dry_run ? 1 : kubectl_delete(kubectl, "configmaps", name, &failure);
        if (removed != 0)
            options->note(options->context, "configmap", name, removed < 0 ? &failure : NULL);
    }
    return 0;
}

int kubernetes_prune(struct launcher *launcher, const struct prune_options *options,
                     struct error *err) {
    const struct kubectl *kubectl = &cluster_of(launcher)->kubectl;
    AUTO_JTREE cJSON *pods = NULL;
    if (kubectl_list(kubectl, "pods", OUR_PODS, &pods, err) < 0)
        return -1;
    int64_t now_ms = facts_ask_time_ms(kubectl);
    AUTO_STRV struct strv needed = {0};
    for (size_t i = 0; i < asset_count; i++)
        if (span_starts(span_of(assets[i].path), "init/"))
            strv_add(&needed, object_init_name(&assets[i]).text);
    const cJSON *pod;
    cJSON_ArrayForEach(pod, jtree_get(pods, "items")) {
        if (object_name_is_valid(object_name(pod)) && is_dead(pod, now_ms))
            prune_pod(kubectl, options, pod);
        else
            add_mounted_maps(pod, &needed);
    }
    return prune_inits(kubectl, options, &needed, now_ms, err);
}
