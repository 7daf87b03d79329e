#include "spec/reference.h"

#include "base/alphabet.h"
#include "base/text.h"

#define TAG_MAX_BYTES 128

bool reference_is_sha256(struct span text) {
    return text.len == 64 && is_made_of(text, "0123456789abcdef");
}

static bool is_path(struct span path) {
    struct span part;
    for (struct span rest = path; text_split(&rest, '/', &part);)
        if (!is_word(part, LOWER DIGITS "._-"))
            return false;
    return path.len > 0 && path.ptr[path.len - 1] != '/';
}

/* Cuts `text` at `separator`, and says whether there was one. */
static bool cut(struct span *text, char separator, struct span *after) {
    const char *at = span_find(*text, separator);
    if (at == NULL)
        return false;
    *after = span_between(at + 1, span_end(*text));
    *text = span_between(text->ptr, at);
    return true;
}

static bool is_host(struct span text) {
    return is_word(text, ALNUM ".:-");
}

static bool is_tag(struct span text) {
    return text.len > 0 && text.len <= TAG_MAX_BYTES && is_made_of(text, ALNUM "._-");
}

/* As Docker has it, a first step names a host if it has a dot or a port, or is localhost. */
static bool names_host(struct span step) {
    return span_find(step, '.') != NULL || span_find(step, ':') != NULL ||
           span_is(step, "localhost");
}

const char *reference_split(const char *text, struct reference *reference) {
    *reference = (struct reference){0};
    struct span rest = span_of(text);
    bool has_digest = cut(&rest, '@', &reference->digest);
    struct span first = rest;
    bool has_host = cut(&first, '/', &reference->path) && names_host(first);
    if (has_host)
        reference->host = first;
    else
        reference->path = rest;
    bool has_tag = cut(&reference->path, ':', &reference->tag);
    reference->name = span_between(text, span_end(reference->path));
    if ((has_host && !is_host(reference->host)) || !is_path(reference->path) ||
        strlen(text) > REFERENCE_MAX_BYTES)
        return "that is no image's name (they are in lower case)";
    if (has_tag && !is_tag(reference->tag))
        return "that is no tag";
    if (has_digest && !(span_starts(reference->digest, "sha256:") &&
                        reference_is_sha256(span_skip(reference->digest, strlen("sha256:")))))
        return "a digest is sha256: and 64 hexadecimal digits";
    return NULL;
}

int reference_parse(const char *text, struct reference *reference, struct error *err) {
    if (reference_split(text, reference) == NULL)
        return 0;
    return error_set(err,
                     "'%.200s' is not the name of an image; write "
                     "[HOST/]PATH[:TAG][@sha256:DIGEST], with PATH in lower case",
                     text);
}

struct span reference_version(const struct reference *reference) {
    if (reference->digest.len > 0)
        return reference->digest;
    return reference->tag.len > 0 ? reference->tag : span_of("latest");
}

bool reference_host_is_hub(const char *host) {
    return strcmp(host, DOCKER_HUB) == 0 || strcmp(host, "index." DOCKER_HUB) == 0;
}
