/* Whole launches, on a cluster that has odd rules, a rival user or another clock than ours. */
#include "launcher/kubernetes/launch.h"

#include <unistd.h>

#include "base/file.h"
#include "engine/labels.h"
#include "launcher/kubernetes/ops.h"
#include "unit/launcher/kubernetes/fake_kubectl.h"

#define AT_NOON "'creationTimestamp':'2020-01-01T12:00:00Z'"
#define POD(labels) "{'metadata':{'name':'young'," AT_NOON ",'labels':{" labels "}}}"
#define USUAL_LABELS "'mcp-box/box':'true','mcp-box/network':'denied'"
#define LETS_A_TEAM_OUT                                                                            \
    "{'metadata':{'name':'team-egress'},'spec':{'podSelector':{'matchLabels':{'team':'a'}},"       \
    "'policyTypes':['Egress'],'egress':[{}]}}"
#define YOUNG_AND_OLD_PODS                                                                         \
    "{'items':[" POD("") ",{'metadata':{'name':'old','creationTimestamp':'2020-01-01T09:00:00Z'}}" \
                         "]}"
#define FOREIGN_INIT "{'immutable':true,'binaryData':{'init':'AAAA'}}"

/* Its objects are files. A rival's takes the name just before ours is created. */
static const char cluster_script[] =
    "cd \"${0%/*}\"; echo \"$2 $4\" >>requests\n"
    "refuse() { echo \"Error from server ($1): no\" >&2; exit 1; }\n"
    "create() { [ -e rival-$1 ] && cp rival-$1 $1 && refuse AlreadyExists; cat >$1; }\n"
    "case \"$2 $4\" in\n"
    "'get '*/configmaps/*) cat map 2>/dev/null || refuse NotFound ;;\n"
    "'create '*/configmaps) create map ;;\n"
    "'get '*/networkpolicies*) echo \"{\\\"items\\\":[$(cat others policy 2>/dev/null |\n"
    "    paste -sd, -)]}\" ;;\n"
    "'create '*/networkpolicies) create policy ;;\n"
    "'create '*/pods) cat >/dev/null; cat pod ;;\n"
    "'get '*/pods?watch*) cat running; exec sleep 60 ;;\n"
    "'get '*/pods?label*) cat pods ;;\n"
    "'get '*/configmaps?label*) echo {} ;;\n"
    "'create '*/selfsubjectreviews) cat review 2>/dev/null || refuse NotFound ;;\n"
    "esac";

static struct error err;
static struct mounts mounts;
static struct launcher_choice choice;

static void put_json(const char *name, const char *quoted) {
    AUTO_FREE char *json = requote(quoted);
    AUTO_FREE char *line = text_format("%s\n", json);
    scratch_put(name, line);
}

static bool was_requested(const char *verb, const char *path_end) {
    AUTO_FREE char *file = text_format("%s/requests", scratch_dir());
    AUTO_BUF struct buf requests = {0};
    ck_assert_int_eq(file_read(file, MIB, &requests, NULL), 0);
    struct span rest = buf_view(&requests);
    for (struct span line; text_split(&rest, '\n', &line);)
        if (span_starts(line, verb) && span_contains(line, path_end))
            return true;
    return false;
}

/* `stored_pod` is what the cluster makes of ours. */
static int launch(const char *stored_pod) {
    static const struct asset init = {.bytes = {"\177ELF", 4}, .sha256 = "0123456789abcdef0123"};
    static struct image image = {.tag = "a:1", .digest = "r.test/a@sha256:22"};
    fake_kubectl(USUAL_KUBECONFIG, cluster_script);
    put_json("pod", stored_pod);
    put_json("running", "{'object':{'kind':'Pod','status':{'containerStatuses':"
                        "[{'name':'box','state':{'running':{}}}]}}}");
    AUTO_LAUNCHER struct launcher *launcher = kubernetes_open(&choice, &err);
    ck_assert_ptr_nonnull(launcher);
    struct instance instance = {
        .config = {
            .id = "a-1", .started = "now", .init = &init, .image = &image, .mounts = &mounts}};
    struct attachment attachment;
    if (kubernetes_create(launcher, &instance, &attachment, &err) < 0)
        return -1;
    close(attachment.fd);
    return kubernetes_start(launcher, &instance, &err);
}

TEST(policies_are_judged_by_the_labels_that_the_cluster_gave_the_pod) {
    put_json("others", LETS_A_TEAM_OUT);
    ck_assert_int_eq(launch(POD(USUAL_LABELS)), 0);
    ck_assert_int_eq(launch(POD(USUAL_LABELS ",'team':'a'")), -1);
    assert_contains(err.text, "the NetworkPolicy team-egress");
    ck_assert_int_eq(launch(POD("'mcp-box/box':'true'")), -1);
    assert_contains(err.text, "changed the pod's label mcp-box/network");
}

TEST(accepting_one_opening_does_not_leave_all_else_open) {
    put_json("others", "{'spec':{'podSelector':{},'policyTypes':['Ingress'],'ingress':[{}]}}");
    choice.accepts_unenforced_policy = true;
    int result = launch(POD(USUAL_LABELS));
    choice.accepts_unenforced_policy = false;
    ck_assert(result == 0 && was_requested("create", "/networkpolicies"));
}

TEST(a_policy_that_takes_our_name_first_is_judged) {
    put_json("rival-policy", "{'metadata':{'name':'mcp-box-deny-all'},"
                             "'spec':{'podSelector':{},'policyTypes':['Egress']}}");
    ck_assert_int_eq(launch(POD(USUAL_LABELS)), -1);
    assert_contains(err.text, "no longer denies our pods all traffic");
}

TEST(an_init_that_takes_our_name_first_is_not_connected_to) {
    put_json("rival-map", FOREIGN_INIT);
    ck_assert_int_eq(launch(POD(USUAL_LABELS)), -1);
    assert_contains(err.text, "does not hold our init");
    ck_assert(was_requested("delete", "/pods/mcp-box-a-1-"));
}

TEST(a_foreign_init_never_runs_with_a_claim) {
    char source[] = "mcp-box-a-data-1";
    char target[] = "/data";
    struct mount claim = {.source = source, .target = target, .is_named = true};
    mounts = (struct mounts){.items = &claim, .len = 1};
    put_json("map", FOREIGN_INIT);
    int result = launch(POD(USUAL_LABELS));
    mounts = (struct mounts){0};
    ck_assert(result == -1 && !was_requested("create", "/pods"));
    assert_contains(err.text, "does not hold our init");
}

TEST(the_sweep_goes_by_the_clusters_clock) {
    put_json("pods", YOUNG_AND_OLD_PODS);
    ck_assert_int_eq(launch(POD(USUAL_LABELS)), 0);
    ck_assert(was_requested("delete", "/pods/old") && !was_requested("delete", "/pods/young"));
}

static void note_pruned(void *names, const char *kind, const char *name,
                        const struct error *failure) {
    (void)kind, (void)failure;
    buf_printf(names, "%s ", name);
}

static void assert_prunes(const char *expected) {
    AUTO_BUF struct buf names = {0};
    struct prune_options options = {.note = note_pruned, .context = &names};
    AUTO_LAUNCHER struct launcher *launcher = kubernetes_open(&choice, &err);
    ck_assert(launcher != NULL && launcher->ops->prune(launcher, &options, &err) == 0);
    ck_assert_str_eq(buf_str(&names), expected);
}

TEST(prune_goes_by_the_clusters_clock_if_the_cluster_tells_it) {
    fake_kubectl(USUAL_KUBECONFIG, cluster_script);
    put_json("pods", YOUNG_AND_OLD_PODS);
    assert_prunes("young old ");
    put_json("review", "{'metadata':{" AT_NOON "}}");
    assert_prunes("old ");
}

TEST(a_pods_annotation_cannot_name_a_file_outside_the_logs) {
    fake_kubectl(USUAL_KUBECONFIG, cluster_script);
    put_json("pods", "{'items':[{'metadata':{'name':'a','annotations':{'" LABEL_ID "':'../x'}}},"
                     "{'metadata':{'name':'b','annotations':{'" LABEL_ID "':'shell-1'}}}]}");
    AUTO_LAUNCHER struct launcher *launcher = kubernetes_open(&choice, &err);
    AUTO_BOX_LIST struct box_list list = {0};
    ck_assert(launcher != NULL && launcher->ops->list(launcher, &list, &err) == 0 && list.len == 2);
    ck_assert_str_eq(list.items[0].id, "a");
    ck_assert_str_eq(list.items[1].id, "shell-1");
}
