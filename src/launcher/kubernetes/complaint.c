#include "launcher/kubernetes/complaint.h"

#include <ctype.h>

#include "base/text.h"

#define QUOTE_MAX_BYTES 600 /* leaves room in an error for the fix */
#define NAME_QUOTE_MAX_BYTES 128

/* The first row whose words are in the complaint explains it. */
static const struct known_complaint {
    const char *words;
    enum error_kind kind;
    const char *cause;
    const char *fix;
} known[] = {
    {"exceeded quota", ERROR_OTHER, "the namespace's quota has no room",
     "stop other boxes, lower --memory or --cpus, or have the quota raised"},
    {"failed quota", ERROR_OTHER, "the namespace's quota needs limits",
     "set --memory and --cpus to more than 0"},
    {"usage per ", ERROR_OTHER, "the namespace's LimitRange refuses the box's limits",
     "set --memory and --cpus within it"},
    {"RuntimeClass", ERROR_OTHER, "the cluster refuses the runtime",
     "give --runtime a name from `kubectl get runtimeclasses`"},
    {"violates PodSecurity", ERROR_OTHER, "the cluster's admission rules refuse it",
     "use a namespace where nothing adds to a pod's spec"},
    {"denied the request", ERROR_OTHER, "the cluster's admission rules refuse it",
     "ask the cluster's administrator, or use another namespace"},
    {"denied request", ERROR_OTHER, "the cluster's admission rules refuse it",
     "ask the cluster's administrator, or use another namespace"},
    {"is being terminated", ERROR_OTHER, "the namespace is being deleted",
     "name another with --launcher kubernetes:NAMESPACE"},
    {"must be logged in", ERROR_DENIED, "the cluster does not accept your login",
     "log in again, until `kubectl get pods` works"},
    {"getting credentials", ERROR_DENIED, "kubectl's login plug-in failed",
     "log in at a terminal, until `kubectl get pods` works"},
    {"x509: ", ERROR_OTHER, "kubectl does not trust the cluster's certificate",
     "get a new kubeconfig for this cluster"},
    {"(AlreadyExists)", ERROR_TRY_AGAIN, "the cluster refuses it", NULL},
    {"(NotFound)", ERROR_NOT_FOUND, "the cluster refuses it", NULL},
    {"(Forbidden)", ERROR_OTHER, "the cluster refuses it", "ask the cluster's administrator"},
};

static const char *const unreachable[] = {
    "Unable to connect to the server", "The connection to the server", "(ServiceUnavailable)",
    "currently unable to handle",      "apiserver is shutting down",   "connection refused",
};

/* Such as "E0131 09:30:00.250000 ...", of which kubectl prints several before it gives up. */
static bool is_log_line(struct span line) {
    uint64_t date;
    return line.len > 5 && isupper((unsigned char)line.ptr[0]) && line.ptr[5] == ' ' &&
           text_to_uint((struct span){line.ptr + 1, 4}, UINT64_MAX, &date);
}

/* Puts the lines that matter on one line. Log lines count only if there is nothing else. */
static void gather(struct span printed, struct buf *text) {
    struct span logged = SPAN_NONE;
    for (struct span line; text_split(&printed, '\n', &line);) {
        line = text_trim(line);
        if (is_log_line(line)) {
            const char *end_of_head = span_find(line, ']');
            logged = end_of_head != NULL ? span_between(end_of_head + 1, span_end(line)) : line;
        } else if (line.len > 0 && !span_starts(line, "Warning: ")) {
            buf_add_str(text, text->len > 0 ? " " : "");
            text_put_safe_line(text, line);
        }
    }
    if (text->len == 0)
        text_put_safe_line(text, text_trim(logged));
}

/* What follows `before`, up to one of `ends`; absent if `before` is. */
static struct span word_after(const char *text, const char *before, const char *ends) {
    const char *found = strstr(text, before);
    if (found == NULL)
        return SPAN_NONE;
    found += strlen(before);
    return span_head(text_before(found, ends), NAME_QUOTE_MAX_BYTES);
}

/* RBAC says: User "U" cannot VERB resource "R" in API group "G" in the namespace "N". */
static bool explain_missing_right(const char *text, const char *namespace, struct error *err) {
    struct span verb = word_after(text, "\" cannot ", " ");
    struct span resource = word_after(text, " resource \"", "\"");
    struct span user = word_after(text, "User \"", "\"");
    if (verb.len == 0 || resource.len == 0)
        return false;
    error_format(err,
                 "%.*s may not %.*s %.*s in the namespace %s; have a Role grant that, as "
                 "docs/kubernetes.md lists, or name another namespace with --launcher "
                 "kubernetes:NAMESPACE",
                 SPAN_ARG(user), SPAN_ARG(verb), SPAN_ARG(resource), namespace);
    return true;
}

/* Without kubectl's own opening, which says nothing that our cause does not. */
static struct span quote(const char *text) {
    const char *end_of_head = strstr(text, ": ");
    bool has_head =
        span_starts(span_of(text), "Error from server") || span_starts(span_of(text), "error: ");
    return span_head(span_of(has_head && end_of_head != NULL ? end_of_head + 2 : text),
                     QUOTE_MAX_BYTES);
}

static int explain_known(const struct known_complaint *row, const char *text, struct error *err) {
    error_format(err, "%s: %.*s", row->cause, SPAN_ARG(quote(text)));
    if (row->fix != NULL)
        error_format_fix(err, "%s", row->fix);
    return error_mark(err, row->kind);
}

int complaint_explain(struct span printed, const char *server, const char *namespace,
                      struct error *err) {
    AUTO_BUF struct buf gathered = {0};
    gather(printed, &gathered);
    const char *text = buf_str(&gathered);
    if (explain_missing_right(text, namespace, err))
        return error_mark(err, ERROR_DENIED);
    if (strstr(text, "(NotFound): namespaces \"") != NULL)
        return error_set(err,
                         "the cluster has no namespace %s; create it with `kubectl create "
                         "namespace %s`, or name another with --launcher kubernetes:NAMESPACE",
                         namespace, namespace);
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (strstr(text, known[i].words) != NULL)
            return explain_known(&known[i], text, err);
    for (size_t i = 0; i < COUNT_OF(unreachable); i++)
        if (strstr(text, unreachable[i]) != NULL)
            return error_set_kind(err, ERROR_UNAVAILABLE,
                                  "cannot reach the cluster at %s: %.*s; check that it is running, "
                                  "and that kubectl's context is the right one",
                                  server, SPAN_ARG(quote(text)));
    if (text[0] == '\0')
        return error_set(err, "kubectl ended without saying why");
    return error_set(err, "kubectl says: %.*s", SPAN_ARG(quote(text)));
}
