#include "cli/verb.h"

#include <unistd.h>

#include "cli/doctor_clients.h"
#include "cli/doctor_cluster.h"
#include "cli/doctor_findings.h"
#include "cli/output.h"
#include "image/nix.h"
#include "mounts/alerts.h"
#include "os/dirs.h"
#include "os/path.h"

static void check_limits(const struct launcher_info *info, cJSON *findings) {
    const char *const names[] = {"memory", "swap", "CPU", "processes"};
    const bool holds[] = {info->limits_memory, info->limits_swap, info->limits_cpu,
                          info->limits_pids};
    AUTO_BUF struct buf held = {0};
    AUTO_BUF struct buf missing = {0};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct buf *list = holds[i] ? &held : &missing;
        buf_printf(list, "%s%s", list->len > 0 ? ", " : "", names[i]);
    }
    bool lacks_only_swap = info->limits_memory && info->limits_cpu && info->limits_pids;
    if (held.len > 0)
        add_finding(findings, "limits", OK, "enforced: %s", buf_str(&held));
    if (missing.len > 0)
        add_fix(add_finding(findings, "limits", lacks_only_swap ? NOTE : PROBLEM,
                            "not enforced: %s", buf_str(&missing)),
                "%s",
                info->is_rootless ? "use cgroup v2, and set `Delegate=cpu memory pids` with `sudo "
                                    "systemctl edit user@.service`"
                                  : "enable those cgroup controllers in the kernel (for memory and "
                                    "swap, boot with `cgroup_enable=memory swapaccount=1`)");
}

/* NULL if it does not answer. */
static struct launcher *check_engine(struct launcher_set *launchers,
                                     const struct launcher_choice *choice, cJSON *findings) {
    struct error err;
    struct launcher_info info;
    struct launcher *launcher = launcher_set_get(launchers, choice, &err);
    if (launcher == NULL || launcher->ops->read_info(launcher, true, &info, &err) < 0) {
        add_error(findings, "engine", &err);
        return NULL;
    }
    add_finding(findings, "engine", OK, "%s, %s", launcher->description,
                info.is_rootless ? "rootless" : "not rootless");
    check_init(info.arch, "engine", findings);
    check_limits(&info, findings);
    if (info.has_selinux)
        add_fix(add_finding(findings, "selinux", NOTE,
                            "a box that mounts a folder of yours runs without SELinux's "
                            "confinement, so that the folder need not be relabelled"),
                "its other controls stay on");
    return launcher;
}

/* Checks a launcher when it first comes up. NULL if it does not answer. */
static struct launcher *check_launcher(struct launcher_set *launchers,
                                       const struct launcher_choice *choice, cJSON *findings) {
    if (launcher_set_has(launchers, choice))
        return launcher_set_get(launchers, choice, NULL);
    bool is_cluster = choice->kind == LAUNCHER_KUBERNETES;
    struct launcher *launcher =
        (is_cluster ? doctor_check_cluster : check_engine)(launchers, choice, findings);
    if (launcher == NULL)
        launcher_set_give_up(launchers, choice);
    return launcher;
}

static void check_nix(cJSON *findings) {
    AUTO_FREE char *nix = nix_find(NULL);
    add_finding(findings, "nix", OK, "%s",
                nix != NULL ? nix : "not in use, so images come from a registry or a Dockerfile");
}

static void check_folders(cJSON *findings) {
    for (enum dir dir = DIR_STATE; dir < DIR_KINDS; dir++) {
        struct error err;
        AUTO_FREE char *path = dirs_path(dir, "", &err);
        while (path != NULL && access(path, F_OK) < 0 && strlen(path) > 1)
            path[path_parent_len(span_of(path))] = '\0';
        if (path == NULL)
            add_error(findings, "folders", &err);
        else if (!path_is_folder(path) || access(path, W_OK | X_OK) < 0)
            add_fix(add_finding(findings, "folders", PROBLEM,
                                "%s is not a folder that you can write to", path),
                    "mend that, or choose another with the XDG variables");
    }
}

/* A protected path that changed between calls was most often changed by the user: only a note. */
static void check_alerts(cJSON *findings) {
    struct error err;
    AUTO_JTREE cJSON *alerts = alerts_list(&err);
    if (alerts == NULL)
        add_error(findings, "protected", &err);
    const cJSON *alert;
    cJSON_ArrayForEach(alert, alerts) {
        AUTO_BUF struct buf detail = {0};
        AUTO_BUF struct buf fix = {0};
        alerts_describe(alert, &detail);
        alerts_advise(alert, &fix);
        const char *status = jtree_flag(alert, "during_call") ? PROBLEM : NOTE;
        add_fix(add_finding(findings, "protected", status, "%s", buf_str(&detail)), "%s",
                buf_str(&fix));
    }
}

/* Servers' names by the state of their images. Each name has a space before it. */
struct image_states {
    struct buf ready;
    struct buf missing;
    struct buf unpushed;
};

static void image_states_free(struct image_states *states) {
    buf_free(&states->ready);
    buf_free(&states->missing);
    buf_free(&states->unpushed);
}

/* A built-in profile for a package is left out unless its image is there. */
static int check_image(const struct specset *specset, const struct entry *entry,
                       struct launcher_set *launchers, struct image_states *states, cJSON *findings,
                       struct error *err) {
    const struct overrides preview = {.is_preview = true};
    AUTO_SPEC struct spec spec = {0};
    AUTO_IMAGE struct image image = {0};
    if (resolve_without_lock(specset, entry->name, &preview, &spec, err) < 0)
        return -1;
    struct launcher *launcher = check_launcher(launchers, &spec.launcher, findings);
    int found = launcher_find_image(launcher, &spec.source, &image, err);
    if (found < 0)
        return -1;
    if (spec.source.kind == SOURCE_REMOTE || launcher == NULL)
        return 0;
    bool is_in_cluster = spec.launcher.kind == LAUNCHER_KUBERNETES;
    if (found > 0 && (!is_in_cluster || image.digest[0] != '\0'))
        buf_printf(&states->ready, " %s", entry->name);
    else if (!entry->is_builtin || spec.source.kind == SOURCE_BUILTIN)
        buf_printf(is_in_cluster ? &states->unpushed : &states->missing, " %s", entry->name);
    return 0;
}

static void add_image_findings(const struct image_states *states, cJSON *findings) {
    const char *unpushed = buf_str(&states->unpushed);
    const char *missing = buf_str(&states->missing);
    if (states->ready.len > 0)
        add_finding(findings, "images", OK, "ready:%s", buf_str(&states->ready));
    if (states->unpushed.len > 0)
        add_fix(add_finding(findings, "images", NOTE, "not yet seen in a registry:%s", unpushed),
                "run `mcp-box build%s --push REGISTRY`", unpushed);
    if (states->missing.len > 0)
        add_fix(add_finding(findings, "images", NOTE,
                            "made on first use, which a client may not wait for:%s", missing),
                "run `mcp-box build%s`", missing);
}

static void check_servers(struct launcher_set *launchers, cJSON *findings) {
    AUTO_SPECSET struct specset specset = {0};
    AUTO(image_states_free) struct image_states states = {0};
    struct error err;
    if (specset_load(&specset, &err) < 0) {
        add_error(findings, "servers", &err);
        return;
    }
    for (const struct entry *entry = specset.items; entry < specset.items + specset.len; entry++) {
        if (entry->kind != ENTRY_SERVER ||
            specset_require(&specset, ENTRY_SERVER, entry->name, &err) != entry)
            continue;
        if (check_image(&specset, entry, launchers, &states, findings, &err) < 0) {
            error_format_context(&err, "%s", entry->name);
            add_error(findings, "servers", &err);
        }
    }
    add_image_findings(&states, findings);
}

static void print_findings(const cJSON *findings) {
    const cJSON *finding;
    cJSON_ArrayForEach(finding, findings) {
        output_line("%-8s %-15s %s", jtree_text(finding, "status"), jtree_text(finding, "check"),
                    jtree_text(finding, "detail"));
        if (jtree_get(finding, "fix") != NULL)
            output_line("%-24s fix: %s", "", jtree_text(finding, "fix"));
    }
}

static bool has_problem(const cJSON *findings) {
    const cJSON *finding;
    cJSON_ArrayForEach(finding, findings) {
        if (strcmp(jtree_text(finding, "status"), PROBLEM) == 0)
            return true;
    }
    return false;
}

static int run(const struct invocation *call, struct error *err) {
    AUTO_JTREE cJSON *findings = cJSON_CreateArray();
    AUTO_LAUNCHER_SET struct launcher_set launchers = {0};
    struct launcher_choice usual;
    bool has_launcher = launcher_choice_default(&usual, err) == 0;
    if (has_launcher)
        check_launcher(&launchers, &usual, findings);
    else
        add_error(findings, "launcher", err);
    check_nix(findings);
    check_folders(findings);
    check_alerts(findings);
    if (has_launcher)
        check_servers(&launchers, findings);
    doctor_check_clients(findings);
    if (invocation_flag(call, "json") == NULL)
        print_findings(findings);
    else if (output_jtree(findings, err) < 0)
        return -1;
    return has_problem(findings) ? EXIT_FAILURE : 0;
}

const struct verb verb_doctor = {
    .name = "doctor",
    .summary = "Check the engine or cluster, the images and the clients' entries",
    .details = "Each problem comes with its fix, and makes the exit status 1. It changes nothing,\n"
               "except that on a cluster it starts one pod, to see that its network is closed.",
    .flags = {FLAG_LAUNCHER, FLAG_JSON},
    .run = run,
};
