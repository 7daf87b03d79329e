#include "spec/clearers.h"

void clear_command(struct spec *spec) {
    spec->serves_mounts = false;
    strv_free(&spec->command);
}

void clear_args(struct spec *spec) {
    strv_free(&spec->args);
}

void clear_mounts(struct spec *spec) {
    struct mounts *mounts = &spec->mounts;
    size_t kept = 0;
    for (size_t i = 0; i < mounts->len; i++) {
        if (mounts->items[i].role == MOUNT_PLAIN)
            mount_free(&mounts->items[i]);
        else
            mounts->items[kept++] = mounts->items[i];
    }
    mounts->len = kept;
}

void clear_unprotect(struct spec *spec) {
    strv_free(&spec->unprotect);
}

static void drop_hosts(struct host_rules *rules, bool may_be_private) {
    size_t kept = 0;
    for (size_t i = 0; i < rules->len; i++)
        if (rules->items[i].may_be_private != may_be_private)
            rules->items[kept++] = rules->items[i];
    rules->len = kept;
}

void clear_hosts(struct spec *spec) {
    drop_hosts(&spec->hosts, false);
}

void clear_private_hosts(struct spec *spec) {
    drop_hosts(&spec->hosts, true);
}

static bool is_inherited(const struct spec *spec, const char *assignment) {
    struct span name = {assignment, strcspn(assignment, "=")};
    for (size_t i = 0; i < spec->inherited.len; i++)
        if (span_is(name, spec->inherited.items[i]))
            return true;
    return false;
}

void clear_inherited(struct spec *spec) {
    struct strv *env = &spec->env;
    size_t kept = 0;
    for (size_t i = 0; i < env->len; i++) {
        char *assignment = env->items[i];
        env->items[i] = NULL;
        if (is_inherited(spec, assignment))
            free(assignment);
        else
            env->items[kept++] = assignment;
    }
    env->len = kept;
    strv_free(&spec->inherited);
}

void clear_secrets(struct spec *spec) {
    secret_refs_free(&spec->secrets);
}

void clear_allowed_tools(struct spec *spec) {
    spec->tools.has_allow_list = true;
    strv_free(&spec->tools.allow);
}
