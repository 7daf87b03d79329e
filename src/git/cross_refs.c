#include "git/cross_refs.h"

#include "base/text.h"
#include "git/join.h"
#include "git/ref_update.h"
#include "git/review.h"

#define CHANGES_MAX 2000

/* A value is NULL where there is no such ref. */
struct change {
    const char *name;
    const char *base;
    const char *box;
    size_t order;
};

struct changes {
    struct change *items;
    size_t len;
    bool is_cut_short;
    bool head_branch_stayed; /* the branch that the box's HEAD names was not created for it */
};

static void changes_free(struct changes *changes) {
    free(changes->items);
}

static bool is_head(const char *name) {
    return strcmp(name, "HEAD") == 0;
}

/* HEAD comes last, as it may name a new branch. Deletions come first, as they may free a name. */
static int rank(const struct change *change) {
    return is_head(change->name) ? 2 : change->box != NULL;
}

static int compare_changes(const void *first, const void *second) {
    const struct change *a = first;
    const struct change *b = second;
    return rank(a) != rank(b) ? rank(a) - rank(b) : (a->order > b->order) - (a->order < b->order);
}

static void add_change(struct changes *changes, struct change change) {
    if (!ref_values_equal(change.base, change.box) && !span_starts(span_of(change.name), REF_KEPT))
        *ARRAY_ADD(changes->items, changes->len) = change;
}

/* Keeps only the changes to HEAD and to its branch. */
static void cut_short(struct changes *changes, const char *head) {
    size_t kept = 0;
    for (size_t i = 0; i < changes->len; i++)
        if (is_head(changes->items[i].name) || ref_values_equal(changes->items[i].name, head))
            changes->items[kept++] = changes->items[i];
    changes->len = kept;
    changes->is_cut_short = true;
}

/* A git folder with no HEAD has been wiped, and that is not a wish to delete every branch. */
static void list_changes(const struct crossing *crossing, struct changes *changes) {
    const struct refs *base = &crossing->base->refs;
    const struct refs *box = &crossing->box.refs;
    const char *head = refs_value(box, "HEAD");
    for (size_t i = 0; i < box->len; i++) {
        const struct ref *ref = &box->items[i];
        if (ref->value[0] != '\0')
            add_change(changes, (struct change){ref->name, refs_value(base, ref->name), ref->value,
                                                ref->order});
    }
    for (size_t i = 0; i < base->len && head != NULL && head[0] != '\0'; i++) {
        const struct ref *ref = &base->items[i];
        if (refs_value(box, ref->name) == NULL && ref->value[0] != '\0')
            add_change(changes, (struct change){ref->name, ref->value, NULL, ref->order});
    }
    if (changes->len > CHANGES_MAX)
        cut_short(changes, head);
    if (changes->len > 0)
        qsort(changes->items, changes->len, sizeof *changes->items, compare_changes);
}

bool cross_refs_is_needed(const struct crossing *crossing) {
    AUTO(changes_free) struct changes changes = {0};
    list_changes(crossing, &changes);
    return changes.len > 0 || changes.is_cut_short;
}

static int import_tip(struct crossing *crossing, const struct change *change, struct error *err) {
    git_oid id;
    bool is_tag = span_starts(span_of(change->name), "refs/tags/");
    if (!oid_parse(span_of(change->box), &id))
        return 0;
    return import_object(&crossing->import, &id, is_tag ? GIT_OBJECT_ANY : GIT_OBJECT_COMMIT, err);
}

int cross_refs_prepare(struct crossing *crossing, struct error *err) {
    AUTO(changes_free) struct changes changes = {0};
    list_changes(crossing, &changes);
    for (size_t i = 0; i < changes.len; i++) {
        struct error why;
        if (import_tip(crossing, &changes.items[i], &why) < 0 && why.kind != ERROR_TAMPERED)
            return error_copy(err, &why);
    }
    return 0;
}

static int review_tip(struct crossing *crossing, const git_oid *id, struct error *err) {
    AUTO_GIT(object) *object = NULL;
    AUTO_GIT(object) *commit = NULL;
    if (git_object_lookup(&object, crossing->repository->git, id, GIT_OBJECT_ANY) < 0 ||
        git_object_peel(&commit, object, GIT_OBJECT_COMMIT) < 0)
        return error_refuse(err, "it does not lead to a commit");
    return review_commits(crossing, git_object_id(commit), err);
}

/* Prompts and scripts put a branch's name in command lines. */
static int check_name(const struct crossing *crossing, const char *name, struct error *err) {
    bool is_risky = strpbrk(name, "$`") != NULL || strstr(name, "/-") != NULL;
    if (is_risky && refs_value(&crossing->host.refs, name) == NULL)
        return error_refuse(err, "a new name may not hold $ or `, or start with -");
    if (repository_uses_elsewhere(crossing->repository, name))
        return error_refuse(err, "another work tree has that branch checked out");
    return 0;
}

static int move_ref(struct crossing *crossing, const struct change *change, const char *host,
                    struct error *err) {
    git_oid tip;
    if (check_name(crossing, change->name, err) < 0)
        return -1;
    if (oid_parse(span_of(change->box), &tip) && review_tip(crossing, &tip, err) < 0)
        return -1;
    struct oid_text joined;
    bool has_raced = !ref_values_equal(host, change->base);
    if (has_raced && join_branch(crossing, change->name, &joined, err) < 0)
        return -1;
    const char *value = has_raced ? joined.hex : change->box;
    bool is_checked_out = is_head(change->name) ||
                          ref_values_equal(refs_value(&crossing->host.refs, "HEAD"), change->name);
    if (is_checked_out && review_checkout(crossing, value, err) < 0)
        return -1;
    return ref_update(crossing, change->name, host, value, err);
}

static int delete_ref(struct crossing *crossing, const struct change *change, const char *host,
                      struct error *err) {
    if (!ref_values_equal(host, change->base))
        return error_refuse(err, "it has changed on the host");
    if (ref_values_equal(refs_value(&crossing->box.refs, "HEAD"), change->name) ||
        repository_uses_elsewhere(crossing->repository, change->name))
        return error_refuse(err, "it is checked out");
    return ref_update(crossing, change->name, host, NULL, err);
}

static int switch_branch(struct crossing *crossing, const struct changes *changes,
                         const struct change *change, const char *host, struct error *err) {
    if (changes->head_branch_stayed)
        return error_refuse(err, "its branch was not passed on");
    if (!ref_values_equal(host, change->base))
        return error_refuse(err, "it has changed on the host");
    if (check_name(crossing, change->box, err) < 0)
        return -1;
    if (review_checkout(crossing, change->box, err) < 0)
        return -1;
    return ref_update(crossing, change->name, host, change->box, err);
}

static int apply(struct crossing *crossing, const struct changes *changes,
                 const struct change *change, struct error *err) {
    const char *host = refs_value(&crossing->host.refs, change->name);
    if (ref_values_equal(host, change->box))
        return 0;
    if (change->box == NULL)
        return delete_ref(crossing, change, host, err);
    if (span_starts(span_of(change->box), REF_BRANCHES))
        return switch_branch(crossing, changes, change, host, err);
    return import_tip(crossing, change, err) < 0 ? -1 : move_ref(crossing, change, host, err);
}

/* A refused commit is kept under a name that no checkout follows unasked. */
static int tell_of_refusal(struct crossing *crossing, const struct change *change,
                           const struct error *why, struct error *err) {
    AUTO_BUF struct buf text = {0};
    git_oid id;
    buf_printf(&text,
               "the box's change to %s was not passed on, and has been taken back in the box: %s",
               change->name, why->text);
    if (oid_parse(span_of(change->box), &id) &&
        git_odb_exists(crossing->repository->objects, &id)) {
        AUTO_FREE char *kept = text_format(REF_KEPT "%.*s", OID_SHORT_HEX_BYTES, change->box);
        if (ref_keep(crossing, kept, &id, change->name, err) < 0)
            return -1;
        buf_printf(&text, ". Its commit is kept as %s", kept);
    }
    strv_add(crossing->news, buf_str(&text));
    return 0;
}

int cross_refs(struct crossing *crossing, struct error *err) {
    AUTO(changes_free) struct changes changes = {0};
    list_changes(crossing, &changes);
    for (size_t i = 0; i < changes.len; i++) {
        const struct change *change = &changes.items[i];
        struct error why;
        if (apply(crossing, &changes, change, &why) == 0)
            continue;
        if (why.kind != ERROR_TAMPERED)
            return error_copy(err, &why);
        if (change->base == NULL &&
            ref_values_equal(refs_value(&crossing->box.refs, "HEAD"), change->name))
            changes.head_branch_stayed = true;
        if (tell_of_refusal(crossing, change, &why, err) < 0)
            return -1;
    }
    if (changes.is_cut_short)
        strv_addf(crossing->news,
                  "the box changed over %d refs at once, so only its current branch was passed on",
                  CHANGES_MAX);
    return 0;
}
