#include "spec/stack.h"

#include "base/text.h"
#include "spec/options.h"
#include "spec/values.h"

/* A setting, and the layer that it is in. */
struct claim {
    const struct setting *setting; /* NULL if none was found */
    const struct level *level;
};

typedef bool (*claim_test)(const struct setting *setting, const struct spec *spec);

static bool has_key(const struct setting *setting, const char *key) {
    return strcmp(setting->option->key, key) == 0;
}

static bool is_set_to(const struct setting *setting, const char *key, bool wanted) {
    bool value;
    struct error ignored;
    return has_key(setting, key) && value_bool(setting->text, &value, &ignored) == 0 &&
           value == wanted;
}

static bool sets_network(const struct setting *setting, const struct spec *spec) {
    (void)spec;
    return has_key(setting, "network");
}

static bool lists_hosts(const struct setting *setting, const struct spec *spec) {
    (void)spec;
    return has_key(setting, "allow_hosts") || has_key(setting, "allow_private_hosts");
}

static bool sets_offline(const struct setting *setting, const struct spec *spec) {
    (void)spec;
    return is_set_to(setting, "offline", true);
}

static bool sets_read_only(const struct setting *setting, const struct spec *spec) {
    (void)spec;
    return is_set_to(setting, "read_only", true);
}

static bool asks_to_connect(const struct setting *setting, const struct spec *spec) {
    return is_set_to(setting, "offline", false) ||
           (lists_hosts(setting, spec) && setting->text != NULL);
}

static bool asks_to_write(const struct setting *setting, const struct spec *spec) {
    const char *text = setting->text;
    return text != NULL &&
           (is_set_to(setting, "read_only", false) || is_set_to(setting, "protect", false) ||
            has_key(setting, "unprotect") ||
            (has_key(setting, "mounts") && text_ends(text, ":rw")) ||
            (has_key(setting, "tools.allow") && strv_has(&spec->tools.writing, text)));
}

static struct claim last_claim(const struct stack *stack, enum rank lowest, claim_test test,
                               const struct spec *spec) {
    struct claim found = {0};
    for (const struct level *level = stack->levels; level < stack->levels + stack->len; level++)
        for (size_t i = 0; level->rank >= lowest && i < level->layer->len; i++)
            if (test(&level->layer->items[i], spec))
                found = (struct claim){&level->layer->items[i], level};
    return found;
}

static void describe(struct claim claim, struct buf *out) {
    const struct setting *setting = claim.setting;
    if (claim.level->policy != NULL)
        buf_printf(out, "the policy %s (%s: %s)", claim.level->policy, setting->option->key,
                   setting->text != NULL ? setting->text : "[]");
    else
        buf_printf(out, "%s %s", setting->origin, setting->text != NULL ? setting->text : "[]");
}

static int conflict(struct claim more, struct claim less, const char *fix, struct error *err) {
    AUTO_BUF struct buf text = {0};
    describe(more, &text);
    buf_add_str(&text, " asks for more than ");
    describe(less, &text);
    return error_set(err, "%s allows; %s", buf_str(&text), fix);
}

static int settle_offline(const struct stack *stack, struct claim ceiling, struct spec *spec,
                          struct error *err) {
    struct claim mode = last_claim(stack, RANK_POLICY, sets_network, spec);
    struct claim other = last_claim(stack, RANK_POLICY, asks_to_connect, spec);
    if (other.setting != NULL)
        return conflict(other, ceiling, "drop one of them", err);
    if (mode.setting != NULL && spec->network != NETWORK_NONE)
        return conflict(mode, ceiling,
                        mode.level->rank == RANK_POLICY ? "drop one of them, or add --network none"
                                                        : "drop one of them",
                        err);
    spec->network = NETWORK_NONE;
    spec->is_offline = true;
    return 0;
}

static int settle_hosts(const struct stack *stack, struct spec *spec, struct error *err) {
    struct claim mode = last_claim(stack, RANK_PROFILE, sets_network, spec);
    struct claim hosts = last_claim(stack, RANK_PROFILE, lists_hosts, spec);
    if (hosts.setting == NULL || (mode.setting != NULL && mode.level->rank > hosts.level->rank))
        return 0;
    if (mode.setting == NULL || mode.level->rank != RANK_EXPLICIT)
        spec->network = NETWORK_ALLOWLIST;
    else if (spec->network == NETWORK_NONE && spec->hosts.len > 0)
        return conflict(hosts, mode, "drop one of them", err);
    else if (spec->network == NETWORK_BRIDGE)
        return error_set(err, "%s bridge is unfiltered, so %s would not limit it; drop one of them",
                         mode.setting->origin, hosts.setting->origin);
    return 0;
}

static int settle_read_only(const struct stack *stack, struct spec *spec, struct error *err) {
    struct claim ceiling = last_claim(stack, RANK_PROFILE, sets_read_only, spec);
    if (ceiling.setting == NULL)
        return 0;
    struct claim other = last_claim(stack, RANK_POLICY, asks_to_write, spec);
    if (other.setting != NULL)
        return conflict(other, ceiling, "drop one of them", err);
    spec->read_only = true;
    for (size_t i = 0; i < spec->mounts.len; i++)
        spec->mounts.items[i].writable = false;
    return 0;
}

int stack_settle(const struct stack *stack, struct spec *spec, struct error *err) {
    struct claim offline = last_claim(stack, RANK_PROFILE, sets_offline, spec);
    if ((offline.setting != NULL ? settle_offline(stack, offline, spec, err)
                                 : settle_hosts(stack, spec, err)) < 0)
        return -1;
    if (spec->network == NETWORK_NONE || spec->network == NETWORK_BRIDGE)
        host_rules_free(&spec->hosts);
    return settle_read_only(stack, spec, err);
}
