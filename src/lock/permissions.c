#include "lock/permissions.h"

#include <inttypes.h>

#include "base/text.h"
#include "os/path.h"
#include "spec/grant_list.h"
#include "spec/options.h"
#include "spec/values.h"

#define AT " at "
#define FROM " from "
#define PRIVATE " (private)"

/* A text is one of these beginnings, and then whatever put_details writes for its kind. */
static const struct stored_form {
    const char *start;
    enum grant_kind kind;
    bool has_details;
    bool writes;
    bool is_limited;
    enum network network;
} forms[] = {
    {"runs install scripts", .kind = GRANT_INSTALL_SCRIPTS},
    {"has the package ", .kind = GRANT_PACKAGE, .has_details = true},
    {"is installed on ", .kind = GRANT_BASE, .has_details = true},
    {"gets the secret ", .kind = GRANT_SECRET, .has_details = true},
    {"gets a placeholder for the secret ", .kind = GRANT_SECRET, .has_details = true,
     .is_limited = true},
    {"has its key sent as ", .kind = GRANT_BROKER, .has_details = true},
    {"gets the variable ", .kind = GRANT_VARIABLE, .has_details = true},
    {"reads the folder that it is started in", .kind = GRANT_PROJECT},
    {"writes the folder that it is started in", .kind = GRANT_PROJECT, .writes = true},
    {"is sent the header ", .kind = GRANT_HEADER, .has_details = true},
    {"reads its data folder at /data", .kind = GRANT_DATA},
    {"writes its data folder at /data", .kind = GRANT_DATA, .writes = true},
    {"reads the volume ", .kind = GRANT_VOLUME, .has_details = true},
    {"writes the volume ", .kind = GRANT_VOLUME, .has_details = true, .writes = true},
    {"reads a home that outlives the box", .kind = GRANT_HOME},
    {"writes a home that outlives the box", .kind = GRANT_HOME, .writes = true},
    {"reads ", .kind = GRANT_MOUNT, .has_details = true},
    {"writes ", .kind = GRANT_MOUNT, .has_details = true, .writes = true},
    {"network public", .kind = GRANT_NETWORK, .network = NETWORK_PUBLIC},
    {"network bridge", .kind = GRANT_NETWORK, .network = NETWORK_BRIDGE},
    {"reaches ", .kind = GRANT_HOST, .has_details = true},
    {"asks about other hosts", .kind = GRANT_ASK},
    {"sends only listed requests to ", .kind = GRANT_HOST, .has_details = true, .is_limited = true},
    {"may request ", .kind = GRANT_REQUEST, .has_details = true},
    {"publishes ", .kind = GRANT_PUBLISH, .has_details = true},
    {"may mount sensitive folders", .kind = GRANT_SENSITIVE_MOUNTS},
    {"protects nothing", .kind = GRANT_UNPROTECT_ALL},
    {"unprotects ", .kind = GRANT_UNPROTECT, .has_details = true},
    {"commits with git", .kind = GRANT_GIT},
    {"keeps no audit log", .kind = GRANT_NO_AUDIT},
    {"executes from /tmp", .kind = GRANT_EXEC_TMP},
    {"is launched by ", .kind = GRANT_LAUNCHER, .has_details = true},
    {"accepts an unenforced network policy", .kind = GRANT_UNENFORCED_POLICY},
    {"runs on the runtime ", .kind = GRANT_RUNTIME, .has_details = true},
    {"offers prompts", .kind = GRANT_PROMPTS},
    {"offers resources", .kind = GRANT_RESOURCES},
    {"limit memory ", .kind = GRANT_MEMORY, .has_details = true},
    {"limit cpus ", .kind = GRANT_CPUS, .has_details = true},
    {"limit pids ", .kind = GRANT_PIDS, .has_details = true},
};

/* The places from which a path can be spelled. */
struct path_bases {
    const struct entry *entry;
    const char *folder; /* the spec's */
    const char *home;   /* NULL if there is none */
};

/* How the entry first spells `path`, or an absent span. */
static struct span find_typed_path(const struct entry *entry, const char *path) {
    for (size_t i = 0; i < entry->layer.len; i++) {
        const struct choice *choice = &entry->layer.items[i];
        if (choice->option->absolutize == NULL || choice->text == NULL)
            continue;
        const char *secret_file = secret_ref_typed_path(choice->text);
        const char *start = secret_file != NULL ? secret_file : choice->text;
        struct span typed = text_before(start, ":");
        AUTO_FREE char *copy = text_copy(typed);
        AUTO_FREE char *meant = path_absolute(choice->base, copy, NULL);
        if (meant != NULL && strcmp(meant, path) == 0)
            return typed;
    }
    return SPAN_NONE;
}

/* Starts the path where the spec starts it, so that a lock holds in another folder and for another
 * user. */
static void put_path(struct buf *out, const struct path_bases *bases, const char *path) {
    struct span typed = find_typed_path(bases->entry, path);
    const char *in_folder = path_below(path, bases->folder);
    const char *in_home = bases->home != NULL ? path_below(path, bases->home) : NULL;
    if (span_starts(typed, "/") || span_starts(typed, ".."))
        buf_add_span(out, typed);
    else if (in_home != NULL && (span_starts(typed, "~") || in_folder == NULL))
        buf_printf(out, "~%s", in_home);
    else if (in_folder != NULL)
        buf_printf(out, ".%s", in_folder);
    else
        buf_add_str(out, path);
}

static void put_limit(struct buf *out, const struct grant *grant) {
    if (grant->limit == 0)
        buf_add_str(out, "unlimited");
    else if (grant->kind == GRANT_MEMORY)
        value_put_memory(out, grant->limit);
    else if (grant->kind == GRANT_CPUS)
        buf_printf(out, "%.15g", (double)grant->limit / 1000);
    else
        buf_printf(out, "%" PRIu64, grant->limit);
}

static void put_secret(struct buf *out, const struct path_bases *bases, const struct grant *grant) {
    AUTO_BUF struct buf where = {0};
    if (grant->secret_from == SECRET_FROM_FILE)
        put_path(&where, bases, grant->subject);
    else
        buf_add_str(&where, grant->subject);
    buf_printf(out, "%s" FROM, grant->target);
    secret_source_put(out, grant->secret_from, buf_str(&where));
}

/* A flake on this machine is spelled as any other path. */
static void put_package(struct buf *out, const struct path_bases *bases, const char *package) {
    struct span scheme = text_before(package, "/");
    if (!span_is(scheme, "nix:") && !span_is(scheme, "nix:path:")) {
        buf_add_str(out, package);
        return;
    }
    AUTO_FREE char *folder = text_copy(text_before(package + scheme.len, "#?"));
    buf_add_span(out, scheme);
    put_path(out, bases, folder);
    buf_add_str(out, package + scheme.len + strlen(folder));
}

static void put_details(struct buf *out, const struct path_bases *bases,
                        const struct grant *grant) {
    switch (grant->kind) {
    case GRANT_SECRET:
        put_secret(out, bases, grant);
        break;
    case GRANT_MOUNT:
        put_path(out, bases, grant->subject);
        if (strcmp(grant->subject, grant->target) != 0)
            buf_printf(out, AT "%s", grant->target);
        break;
    case GRANT_PACKAGE:
        put_package(out, bases, grant->subject);
        break;
    case GRANT_HOST:
        buf_printf(out, "%s%s", grant->subject, grant->host.may_be_private ? PRIVATE : "");
        break;
    case GRANT_MEMORY:
    case GRANT_CPUS:
    case GRANT_PIDS:
        put_limit(out, grant);
        break;
    default:
        buf_add_str(out, grant->subject);
    }
}

static const struct stored_form *form_of(const struct grant *grant) {
    for (const struct stored_form *form = forms; form < forms + COUNT_OF(forms); form++)
        if (form->kind == grant->kind && form->writes == grant->writes &&
            form->is_limited == grant->is_limited && form->network == grant->network)
            return form;
    return NULL;
}

int permissions_write(const struct specset *specset, const struct entry *own,
                      const struct spec *spec, struct strv *texts, struct error *err) {
    AUTO_FREE char *folder = path_tidy(specset->spec_path, "..");
    AUTO_FREE char *home = path_absolute("/", "~", NULL);
    const struct path_bases bases = {.entry = own, .folder = folder, .home = home};
    AUTO_GRANTS struct grants grants = {0};
    grants_list(spec, &grants);
    for (size_t i = 0; i < grants.len; i++) {
        const struct grant *grant = &grants.items[i];
        if (grant->kind == GRANT_SOURCE || grant->kind == GRANT_TOOL)
            continue; /* the lock holds these more tightly, in `from`, `pin` and `tools` */
        const struct stored_form *form = form_of(grant);
        if (form == NULL)
            return error_set(err, "a lock cannot hold `%s`; drop that, or delete the lock",
                             option_that_grants(grant->kind)->key);
        AUTO_BUF struct buf text = {0};
        buf_add_str(&text, form->start);
        if (form->has_details)
            put_details(&text, &bases, grant);
        /* Released locks list a variable as often as it is named, and must stay up to date. */
        if (grant->kind == GRANT_VARIABLE || !strv_has(texts, buf_str(&text)))
            strv_add(texts, buf_str(&text));
    }
    strv_sort(texts);
    return 0;
}

/* Each of these readers appends a grant and returns it, or returns NULL. */

static struct grant *read_secret(const char *details, struct grants *grants) {
    const char *separator = strstr(details, FROM);
    enum secret_from from;
    const char *where =
        separator != NULL ? secret_source_read(separator + strlen(FROM), &from) : NULL;
    if (where == NULL)
        return NULL;
    struct grant *grant =
        grants_add(grants, GRANT_SECRET, span_of(where), span_between(details, separator));
    grant->secret_from = from;
    return grant;
}

/* A mount at its own path gets no target. A path may hold " at /" itself; the first is taken. */
static struct grant *read_mount(const char *details, struct grants *grants) {
    const char *separator = strstr(details, AT "/");
    if (separator == NULL)
        return grants_add(grants, GRANT_MOUNT, span_of(details), span_of(""));
    return grants_add(grants, GRANT_MOUNT, span_between(details, separator),
                      span_of(separator + strlen(AT)));
}

static struct grant *read_host(const char *details, struct grants *grants) {
    bool may_be_private = text_ends(details, PRIVATE);
    size_t len = strlen(details) - (may_be_private ? strlen(PRIVATE) : 0);
    AUTO_FREE char *subject = text_copy((struct span){details, len});
    struct host_rule rule;
    if (host_rule_parse(subject, may_be_private, &rule, NULL) < 0)
        return NULL;
    struct grant *grant = grants_add(grants, GRANT_HOST, span_of(subject), span_of(""));
    grant->host = rule;
    return grant;
}

static struct grant *read_limit(enum grant_kind kind, const char *details, struct grants *grants) {
    uint64_t limit;
    int result = kind == GRANT_MEMORY ? value_memory(details, &limit, NULL)
                 : kind == GRANT_CPUS ? value_millicpus(details, &limit, NULL)
                                      : value_pids(details, &limit, NULL);
    if (result < 0)
        return NULL;
    struct grant *grant = grants_add(grants, kind, span_of(""), span_of(""));
    grant->limit = limit;
    return grant;
}

static struct grant *read_details(enum grant_kind kind, const char *details,
                                  struct grants *grants) {
    switch (kind) {
    case GRANT_SECRET:
        return read_secret(details, grants);
    case GRANT_MOUNT:
        return read_mount(details, grants);
    case GRANT_HOST:
        return read_host(details, grants);
    case GRANT_MEMORY:
    case GRANT_CPUS:
    case GRANT_PIDS:
        return read_limit(kind, details, grants);
    default:
        return grants_add(grants, kind, span_of(details), span_of(""));
    }
}

bool permission_read(const char *text, struct grants *grants) {
    for (const struct stored_form *form = forms; form < forms + COUNT_OF(forms); form++) {
        if (form->has_details ? !span_starts(span_of(text), form->start)
                              : strcmp(text, form->start) != 0)
            continue;
        struct grant *grant = read_details(form->kind, text + strlen(form->start), grants);
        if (grant == NULL)
            return false;
        grant->writes = form->writes;
        grant->is_limited = form->is_limited;
        grant->network = form->network;
        return true;
    }
    return false;
}
