#include "spec/grants.h"

#include "base/text.h"
#include "os/path.h"
#include "spec/options.h"
#include "spec/values.h"

#define READS "reads "
#define WRITES "writes "
#define REACHES "reaches "
#define REACHES_PUBLIC "network public"
#define REACHES_ALL "network bridge"
#define UNPROTECTS "unprotects "
#define UNPROTECTS_ALL "protects nothing"

struct places {
    const struct entry *entry;
    const char *folder; /* the spec's */
    const char *home;
};

/* How the entry spells `path`, or an absent span. */
static struct span find_written(const struct entry *entry, const char *path) {
    for (size_t i = 0; i < entry->layer.len; i++) {
        const struct setting *setting = &entry->layer.items[i];
        if (setting->option->anchor == NULL || setting->text == NULL)
            continue;
        const char *file = secret_ref_typed_path(setting->text);
        const char *start = file != NULL ? file : setting->text;
        struct span written = {start, strcspn(start, ":")};
        struct error ignored;
        AUTO_FREE char *typed = text_format("%.*s", SPAN_ARG(written));
        AUTO_FREE char *meant =
            typed != NULL ? path_absolute(setting->base, typed, &ignored) : NULL;
        if (meant != NULL && strcmp(meant, path) == 0)
            return written;
    }
    return SPAN_NONE;
}

/* From the same starting point as in the spec, since that is what stays put between machines. */
static void put_path(struct buf *out, const struct places *places, const char *path) {
    struct span written = find_written(places->entry, path);
    const char *in_folder = path_below(path, places->folder);
    const char *in_home = places->home != NULL ? path_below(path, places->home) : NULL;
    if (span_starts(written, "/") || span_starts(written, ".."))
        buf_add_span(out, written);
    else if (in_home != NULL && (span_starts(written, "~") || in_folder == NULL))
        buf_printf(out, "~%s", in_home);
    else if (in_folder != NULL)
        buf_printf(out, ".%s", in_folder);
    else
        buf_add_str(out, path);
}

static void add_text(struct strv *grants, const struct buf *text) {
    grants->failed |= text->failed;
    if (!strv_has(grants, buf_str(text)))
        strv_add(grants, buf_str(text));
}

static void add_mount(struct strv *grants, const struct places *places, const struct mount *mount) {
    AUTO_BUF struct buf text = {0};
    buf_add_str(&text, mount->writable ? WRITES : READS);
    if (mount->role == MOUNT_DATA)
        buf_add_str(&text, "its data folder");
    else
        put_path(&text, places, mount->source);
    if (strcmp(mount->source, mount->target) != 0)
        buf_printf(&text, " at %s", mount->target);
    add_text(grants, &text);
}

static void add_secret(struct strv *grants, const struct places *places,
                       const struct secret_ref *secret) {
    AUTO_BUF struct buf text = {0};
    bool is_file = secret->from == SECRET_FROM_FILE;
    buf_printf(&text, "gets the secret %s from ", secret->name);
    secret_source_put(&text, secret->from, is_file ? "" : secret->where);
    if (is_file)
        put_path(&text, places, secret->where);
    add_text(grants, &text);
}

static void add_network(struct strv *grants, const struct spec *spec) {
    if (spec->network == NETWORK_PUBLIC || spec->network == NETWORK_BRIDGE)
        strv_add(grants, spec->network == NETWORK_PUBLIC ? REACHES_PUBLIC : REACHES_ALL);
    for (size_t i = 0; i < spec->hosts.len; i++) {
        AUTO_BUF struct buf text = {0};
        buf_add_str(&text, REACHES);
        host_rule_put(&text, &spec->hosts.items[i]);
        if (spec->hosts.items[i].may_be_private)
            buf_add_str(&text, " (private)");
        add_text(grants, &text);
    }
}

static const struct {
    const char *prefix;
    int (*read)(const char *text, uint64_t *value, struct error *err);
} limits[] = {
    {"limit memory ", value_memory},
    {"limit cpus ", value_millicpus},
    {"limit pids ", value_pids},
};

static void add_limits(struct strv *grants, const struct limits *set) {
    const uint64_t values[COUNT_OF(limits)] = {set->memory_bytes, set->millicpus, set->pids};
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        AUTO_BUF struct buf text = {0};
        buf_add_str(&text, limits[i].prefix);
        if (values[i] == 0)
            buf_add_str(&text, "unlimited");
        else if (limits[i].read == value_memory)
            value_put_memory(&text, values[i]);
        else
            buf_printf(&text, "%.15g",
                       (double)values[i] / (limits[i].read == value_pids ? 1 : 1000));
        add_text(grants, &text);
    }
}

static void add_switches(struct strv *grants, const struct spec *spec) {
    const struct {
        bool is_on;
        const char *grant;
    } switches[] = {
        {spec->source.install_scripts, "runs install scripts"},
        {spec->allows_sensitive_mounts, "may mount sensitive folders"},
        {!spec->protects, UNPROTECTS_ALL},
        {spec->exec_tmp, "executes from /tmp"},
        {!spec->audits, "keeps no audit log"},
        {spec_is_open(spec, spec->prompts), "offers prompts"},
        {spec_is_open(spec, spec->resources), "offers resources"},
    };
    for (size_t i = 0; i < COUNT_OF(switches); i++)
        if (switches[i].is_on)
            strv_add(grants, switches[i].grant);
}

int grants_list(const struct specset *specset, const struct entry *entry, const struct spec *spec,
                struct strv *grants, struct error *err) {
    AUTO_FREE char *folder = path_tidy(specset->spec_path, "..");
    if (folder == NULL)
        return error_no_memory(err);
    AUTO_FREE char *home = path_absolute("/", "~", err);
    const struct places places = {entry, folder, home};
    for (size_t i = 0; i < spec->mounts.len; i++)
        add_mount(grants, &places, &spec->mounts.items[i]);
    for (size_t i = 0; i < spec->secrets.len; i++)
        add_secret(grants, &places, &spec->secrets.items[i]);
    for (size_t i = 0; i < spec->inherited.len; i++)
        strv_addf(grants, "gets the variable %s", spec->inherited.items[i]);
    for (size_t i = 0; i < spec->unprotect.len; i++)
        strv_addf(grants, UNPROTECTS "%s", spec->unprotect.items[i]);
    add_network(grants, spec);
    add_limits(grants, &spec->limits);
    add_switches(grants, spec);
    strv_sort(grants);
    return strv_check(grants, err);
}

/* What follows `prefix`, or NULL. */
static const char *after(const char *text, const char *prefix) {
    return span_starts(span_of(text), prefix) ? text + strlen(prefix) : NULL;
}

static bool is_higher_limit(const char *wide, const char *narrow) {
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        const char *high_text = after(wide, limits[i].prefix);
        const char *low_text = after(narrow, limits[i].prefix);
        uint64_t high;
        uint64_t low;
        struct error ignored;
        if (high_text != NULL && low_text != NULL)
            return limits[i].read(high_text, &high, &ignored) == 0 &&
                   limits[i].read(low_text, &low, &ignored) == 0 &&
                   (high == 0 || (low != 0 && low <= high));
    }
    return false;
}

static bool is_wider(const char *wide, const char *narrow) {
    const char *host = after(narrow, REACHES);
    bool is_public =
        host != NULL && strpbrk(host, ": ") == NULL && strcmp(host, HOST_INTERNAL) != 0;
    if (strcmp(wide, REACHES_ALL) == 0) /* which does not reach the host's loopback */
        return strcmp(narrow, REACHES_PUBLIC) == 0 ||
               (host != NULL && after(host, HOST_INTERNAL) == NULL);
    if (strcmp(wide, REACHES_PUBLIC) == 0)
        return is_public;
    if (strcmp(wide, UNPROTECTS_ALL) == 0)
        return after(narrow, UNPROTECTS) != NULL;
    const char *written = after(wide, WRITES);
    const char *read = after(narrow, READS);
    return written != NULL && read != NULL ? strcmp(written, read) == 0
                                           : is_higher_limit(wide, narrow);
}

bool grants_cover(const struct strv *approved, const char *grant) {
    for (size_t i = 0; i < approved->len; i++)
        if (strcmp(approved->items[i], grant) == 0 || is_wider(approved->items[i], grant))
            return true;
    return false;
}
