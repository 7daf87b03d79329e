#include "registry/push.h"

#include "base/text.h"
#include "engine/events.h"
#include "image/docker_login.h"
#include "image/pull.h"
#include "image/tag.h"
#include "os/say.h"
#include "registry/client.h"
#include "registry/lookup.h"
#include "registry/names.h"
#include "registry/record.h"

#define PUSH_QUIET_LIMIT_S 1800          /* Podman says nothing while a layer goes up */
#define NO_LOGIN "X-Registry-Auth: e30=" /* "{}": engines want the header in any case */

int push_check_source(const struct source *source, struct error *err) {
    if (source->kind != SOURCE_DIR)
        return 0;
    return error_set(err,
                     "%s is your own code, which is mounted from this machine and is in no image; "
                     "commit it and name it with git:, or build an image and name that with image:",
                     source->text);
}

/* Every engine ends with the status "TAG: digest: sha256:HEX size: N". */
static void note_digest(void *context, const cJSON *event) {
    static const char mark[] = ": digest: sha256:";
    struct buf *hex = context;
    const char *found = strstr(jtree_text(event, "status"), mark);
    if (found == NULL)
        return;
    found += strlen(mark);
    struct span digits = text_before(found, " ");
    if (!reference_is_sha256(digits))
        return;
    buf_clear(hex);
    buf_add_span(hex, digits);
}

static int request_push(const struct engine *engine, const struct reference *name, struct buf *hex,
                        struct error *err) {
    AUTO_FREE char *host = text_copy(name->host);
    AUTO_BUF struct buf login = {.secret = true};
    struct error why = {.text = "your Docker login was refused"};
    int found = docker_login_header(host, &login, &why);
    AUTO_BUF struct buf path = {0};
    buf_printf(&path, "/images/%.*s/push?tag=%.*s", SPAN_ARG(name->name), SPAN_ARG(name->tag));
    if (engine_is_podman(engine) && registry_is_loopback(name->host))
        engine_add_query(&path, "tlsVerify", "false"); /* as Docker treats loopback */
    struct engine_call call = {.method = "POST",
                               .header = found > 0 ? buf_str(&login) : NO_LOGIN,
                               .quiet_limit_s = PUSH_QUIET_LIMIT_S};
    struct error failure;
    if (events_follow(engine, &call, &path, note_digest, hex, &failure) == 0)
        return 0;
    if (pull_error_kind(failure.text) != ERROR_DENIED)
        return error_copy(err, &failure);
    return error_set_kind(err, ERROR_DENIED, "%.600s (%.200s); try `docker login %s`", failure.text,
                          found == 0 ? "you have no Docker login for it" : why.text, host);
}

/* The image has the registry's name only while it is pushed. With that name it would pass for one
 * that was pulled, and `rm` and `prune` would leave it. */
static int push_as(const struct engine *engine, const struct image *image, const char *name,
                   struct image *pushed, struct error *err) {
    struct reference parts;
    AUTO_BUF struct buf hex = {0};
    if (reference_parse(name, &parts, err) < 0)
        return -1;
    if (image_tag(engine, image->tag, name, err) < 0)
        return -1;
    int result = request_push(engine, &parts, &hex, err);
    image_untag(engine, name);
    if (result < 0)
        return -1;
    if (hex.len == 0) { /* an older Podman does not say */
        struct lookup lookup = {.arch = jtree_text(image->details, "Architecture"),
                                .may_ask = true};
        lookup_forget(name);
        return lookup_image(name, &lookup, pushed, err) < 0 ? -1 : 0;
    }
    AUTO_FREE char *exact = text_format("%.*s@sha256:%s", SPAN_ARG(parts.name), buf_str(&hex));
    record_make_image(exact, cJSON_Duplicate(image->details, true), pushed);
    lookup_remember(name, pushed);
    return 0;
}

static int push_tag(const struct engine *engine, const struct image *image, const char *tag,
                    const char *prefix, struct image *pushed, struct error *err) {
    AUTO_FREE char *name = registry_name_of_tag(prefix, tag);
    say("pushing %s", name);
    if (push_as(engine, image, name, pushed, err) < 0)
        return error_wrap(err, "cannot push %s", name);
    return record_save(RECORD_PUSHED, tag, pushed, err);
}

int push_image(const struct engine *engine, const struct source *source, const struct image *image,
               const char *prefix, struct image *pushed, struct error *err) {
    char alias[TAG_BYTES];
    if (tag_alias(source, alias, err) < 0)
        return -1;
    if (alias[0] != '\0' && push_tag(engine, image, alias, prefix, pushed, err) < 0)
        return -1;
    if (push_tag(engine, image, image->tag, prefix, pushed, err) < 0)
        return -1;
    /* `lock` gives the same image another tag, under which it has not been pushed. */
    return record_save(RECORD_PUSHED, image->id, pushed, err);
}
