#include "image/pull.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/text.h"
#include "engine/events.h"
#include "image/docker_login.h"
#include "image/progress.h"
#include "image/reference.h"

#define PULL_ATTEMPTS 3
#define FIRST_PAUSE_MS 300 /* three times as long before each further attempt */
#define PULL_QUIET_LIMIT_S 300
#define LAYERS_MAX 128 /* engines allow no more; further ones are left out of the bar */

enum pull_fault pull_fault_of(const char *message) {
    static const struct {
        enum pull_fault fault;
        const char *words;
    } signs[] = {
        {PULL_ALTERED, "verification failed for digest"}, /* Docker */
        {PULL_ALTERED, "don't match image configuration"},
        {PULL_ALTERED, "unexpected commit "}, /* containerd */
        {PULL_ALTERED, "failed size validation"},
        {PULL_ALTERED, "digest mismatch"},
        {PULL_ALTERED, "digest did not match"}, /* Podman */
        {PULL_ALTERED, "does not match provided manifest digest"},
        {PULL_ALTERED, "does not match selected manifest digest"},
        {PULL_ALTERED, "does not match expected sha256:"},
        {PULL_REFUSED, "unauthorized"},
        {PULL_REFUSED, "denied"},
        {PULL_REFUSED, "forbidden"},
        {PULL_REFUSED, "no basic auth credentials"},
        {PULL_REFUSED, "authentication required"},
        {PULL_REFUSED, "toomanyrequests"},   /* a login raises the allowance */
        {PULL_REFUSED, "too many requests"}, /* the containerd store drops a registry's code */
        {PULL_REFUSED, "rate limit"},
        {PULL_REFUSED, "rate exceeded"},
        {PULL_REFUSED, "unauthenticated"},
        {PULL_REFUSED, "not authorized"},
        {PULL_ABSENT, "not found"},
        {PULL_ABSENT, "manifest unknown"},
        {PULL_ABSENT, "name unknown"},
        {PULL_ABSENT, "no matching manifest"},
    };
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (strcasestr(message, signs[i].words) != NULL)
            return signs[i].fault;
    return PULL_PASSING;
}

struct downloads {
    struct download {
        char id[16];
        int64_t done;
        int64_t total;
    } layers[LAYERS_MAX];
    size_t len;
};

static struct download *download_named(struct downloads *downloads, const char *id) {
    for (size_t i = 0; i < downloads->len; i++)
        if (strncmp(downloads->layers[i].id, id, sizeof downloads->layers[i].id - 1) == 0)
            return &downloads->layers[i];
    if (downloads->len == LAYERS_MAX)
        return NULL;
    struct download *added = &downloads->layers[downloads->len++];
    snprintf(added->id, sizeof added->id, "%.15s", id);
    return added;
}

static void on_event(void *context, const cJSON *event) {
    struct downloads *downloads = context;
    const char *status = jtree_text(event, "status");
    bool is_complete = strcmp(status, "Download complete") == 0;
    if (!is_complete && strcmp(status, "Downloading") != 0)
        return;
    struct download *layer = download_named(downloads, jtree_text(event, "id"));
    if (layer == NULL)
        return;
    const cJSON *detail = jtree_get(event, "progressDetail");
    if (!is_complete)
        layer->total = jtree_number(detail, "total");
    layer->done = is_complete ? layer->total : jtree_number(detail, "current");
    int64_t done = 0;
    int64_t total = 0;
    for (size_t i = 0; i < downloads->len; i++) {
        done += downloads->layers[i].done;
        total += downloads->layers[i].total;
    }
    if (total > 0)
        progress_meter(done, total);
}

static void ignore_event(void *context, const cJSON *event) {
    (void)context, (void)event;
}

struct pull {
    const struct engine *engine;
    bool is_quiet; /* it reports nothing, and makes one attempt */
    char *host;
    char *exact; /* the reference, with a tag or a digest and not both */
    struct buf path;
    struct buf login;
};

static void pull_free(struct pull *pull) {
    free(pull->host);
    free(pull->exact);
    buf_free(&pull->path);
    buf_free(&pull->login);
}

static int aim_at(struct pull *pull, const char *reference, struct error *err) {
    struct reference parts;
    if (reference_parse(reference, &parts, err) < 0)
        return -1;
    struct span version = parts.digest.len > 0 ? parts.digest
                          : parts.tag.len > 0  ? parts.tag
                                               : span_of("latest");
    struct span registry = parts.host.len > 0 ? parts.host : span_of(DOCKER_HUB);
    pull->login.secret = true;
    pull->host = text_format("%.*s", SPAN_ARG(registry));
    pull->exact = text_format("%.*s%c%.*s", SPAN_ARG(parts.name), parts.digest.len > 0 ? '@' : ':',
                              SPAN_ARG(version));
    buf_printf(&pull->path, "/images/create?fromImage=%.*s&tag=%.*s", SPAN_ARG(parts.name),
               SPAN_ARG(version));
    return pull->host == NULL || pull->exact == NULL ? error_no_memory(err) : 0;
}

static int request(const struct pull *pull, struct error *err) {
    struct downloads downloads = {0};
    struct engine_call call = {.method = "POST",
                               .header = pull->login.len > 0 ? buf_str(&pull->login) : NULL,
                               .quiet_limit_s = PULL_QUIET_LIMIT_S};
    return events_follow(pull->engine, &call, &pull->path, pull->is_quiet ? ignore_event : on_event,
                         &downloads, err);
}

/* After the refusal in `err`. False, with the fix added to `err`, if there is nothing more to try.
 */
static bool log_in(struct pull *pull, struct error *err) {
    struct error cause = {.text = "your Docker login was refused too"};
    int found = pull->login.len > 0 ? -1 : docker_login_header(pull->host, &pull->login, &cause);
    if (found <= 0)
        error_format(err, "%.600s (%.200s); try `docker login %s`", error_text(err),
                     found == 0 ? "you have no Docker login for it" : cause.text, pull->host);
    else if (!pull->is_quiet)
        progress_report(PROGRESS_STEP, "%s wants a login; trying your Docker login", pull->host);
    return found > 0;
}

static int persist(struct pull *pull, struct error *err) {
    int pause_ms = FIRST_PAUSE_MS;
    for (int attempt = 1; request(pull, err) < 0;) {
        enum pull_fault fault = pull_fault_of(error_text(err));
        if (fault == PULL_ALTERED)
            return error_wrap(err, "%s sent content that does not match its digest", pull->host);
        if (fault == PULL_REFUSED && log_in(pull, err))
            continue;
        if (fault != PULL_PASSING || pull->is_quiet || attempt == PULL_ATTEMPTS)
            return IMAGE_UNAVAILABLE;
        progress_report(PROGRESS_STEP, "  attempt %d of %d failed", attempt++, PULL_ATTEMPTS);
        clock_sleep_ms(pause_ms);
        pause_ms *= 3;
    }
    return 0;
}

int pull_image(const struct engine *engine, const char *reference, const char *tag,
               struct error *err) {
    AUTO(pull_free) struct pull pull = {.engine = engine};
    if (aim_at(&pull, reference, err) < 0)
        return -1;
    progress_report(PROGRESS_STEP, "pulling %s", pull.exact);
    int result = persist(&pull, err);
    if (result < 0)
        return result;

    AUTO_IMAGE struct image image = {0};
    int found = image_find(engine, pull.exact, &image, err);
    if (found == 0)
        return error_set(err, "the engine has no %s after pulling it", pull.exact);
    if (found < 0)
        return -1;
    return tag != NULL ? image_tag(engine, pull.exact, tag, err) : 0;
}

int pull_quietly(const struct engine *engine, const char *reference, struct error *err) {
    AUTO(pull_free) struct pull pull = {.engine = engine, .is_quiet = true};
    return aim_at(&pull, reference, err) < 0 ? -1 : persist(&pull, err);
}
