#include "spec/secret_ref.h"

#include "base/text.h"
#include "os/path.h"
#include "spec/values.h"

static const char *const prefixes[] = {
    [SECRET_FROM_ENV] = "env:",
    [SECRET_FROM_FILE] = "file:",
    [SECRET_FROM_COMMAND] = "cmd:",
};

const char *secret_source_read(const char *source, enum secret_from *from) {
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        if (span_starts(span_of(source), prefixes[i])) {
            *from = (enum secret_from)i;
            return source + strlen(prefixes[i]);
        }
    }
    return NULL;
}

void secret_source_put(struct buf *out, enum secret_from from, const char *where) {
    buf_printf(out, "%s%s", prefixes[from], where);
}

int secret_ref_parse(const char *text, const char *base, struct secret_ref *ref,
                     struct error *err) {
    *ref = (struct secret_ref){.from = SECRET_FROM_ENV};
    struct span name;
    const char *source;
    if (value_assignment(text, &name, &source, err) < 0)
        return error_set(err, "write NAME, or NAME=env:VAR, NAME=file:PATH or NAME=cmd:COMMAND");
    const char *where = source != NULL ? secret_source_read(source, &ref->from) : text;
    if (where == NULL || where[0] == '\0')
        return error_set(
            err, "say where %.*s comes from, not what it is: env:VAR, file:PATH or cmd:COMMAND",
            SPAN_ARG(name));
    ref->where =
        ref->from == SECRET_FROM_FILE ? path_absolute(base, where, err) : text_copy(span_of(where));
    if (ref->where == NULL)
        return -1;
    ref->name = text_copy(name);
    return 0;
}

void secret_ref_free(struct secret_ref *ref) {
    free(ref->name);
    free(ref->where);
    *ref = (struct secret_ref){0};
}

const char *secret_ref_typed_path(const char *text) {
    const char *equals = strchr(text, '=');
    enum secret_from from;
    const char *where = equals != NULL ? secret_source_read(equals + 1, &from) : NULL;
    return where != NULL && from == SECRET_FROM_FILE ? where : NULL;
}

static struct secret_ref copy_of(const struct secret_ref *ref) {
    return (struct secret_ref){.name = text_copy(span_of(ref->name)),
                               .from = ref->from,
                               .where = text_copy(span_of(ref->where))};
}

void secret_refs_put(struct secret_refs *refs, const struct secret_ref *ref) {
    for (size_t i = 0; i < refs->len; i++) {
        if (strcmp(refs->items[i].name, ref->name) == 0) {
            secret_ref_free(&refs->items[i]);
            refs->items[i] = copy_of(ref);
            return;
        }
    }
    *ARRAY_ADD(refs->items, refs->len) = copy_of(ref);
}

bool secret_refs_have_name(const struct secret_refs *refs, struct span name) {
    for (size_t i = 0; i < refs->len; i++)
        if (span_is(name, refs->items[i].name))
            return true;
    return false;
}

bool secret_refs_have_source(const struct secret_refs *refs, const struct secret_ref *ref) {
    for (size_t i = 0; i < refs->len; i++)
        if (refs->items[i].from == ref->from && strcmp(refs->items[i].where, ref->where) == 0)
            return true;
    return false;
}

void secret_refs_add_source(struct secret_refs *refs, const struct secret_ref *ref) {
    if (!secret_refs_have_source(refs, ref))
        *ARRAY_ADD(refs->items, refs->len) = copy_of(ref);
}

void secret_refs_free(struct secret_refs *refs) {
    for (size_t i = 0; i < refs->len; i++)
        secret_ref_free(&refs->items[i]);
    free(refs->items);
    *refs = (struct secret_refs){0};
}
