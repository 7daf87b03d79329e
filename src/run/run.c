#include "run/run.h"

#include <stdio.h>
#include <unistd.h>

#include "image/get.h"
#include "lazy/cache.h"
#include "os/say.h"
#include "run/doze.h"
#include "run/session.h"
#include "wire/status.h"

/* Answers hold only for the image that gave them. An engine that is still starting cannot say which
 * it has, and then any will do: they are compared when the box starts. */
static bool can_stand_in(const struct spec *spec, struct cache *cache) {
    AUTO_IMAGE struct image image = {0};
    struct engine engine;
    struct error ignored;
    if (!spec->is_lazy || !cache_has_any(cache))
        return false;
    int found = engine_open(&engine, &ignored) < 0
                    ? -1
                    : image_find_source(&engine, &spec->source, &image, &ignored);
    if (found > 0)
        snprintf(cache->image, sizeof cache->image, "%s", image.id);
    return found != 0;
}

/* Days may have passed. A project's approval depends on where its links lead now, and the user may
 * have taken it back, or narrowed the spec. */
static int read_again(struct spec *spec, struct cache *cache, const struct spec_reader *reader,
                      struct error *err) {
    AUTO_SPEC struct spec fresh = {0};
    if (reader->read(reader->context, &fresh, err) < 0)
        return -1;
    if (fresh.is_command)
        return error_set(err, "the words after -- are now a command, not a server's arguments");
    spec_free(spec);
    *spec = fresh;
    fresh = (struct spec){0};
    cache_follow(cache, spec);
    return 0;
}

/* A box that fails before it has been given a request leaves the stand-in asleep, so the next
 * request tries again: the engine may have started by then. */
static int run_lazily(struct session_options *order, struct spec *spec,
                      const struct spec_reader *reader) {
    struct standin *standin = order->standin;
    struct error err;
    int status = 0;
    int is_needed;
    while ((is_needed = doze(standin, order->parent, &status, &err)) > 0) {
        if (read_again(spec, order->cache, reader, &err) < 0) {
            say("%s", err.text);
            standin_fail(standin, err.text);
            status = STATUS_OWN_FAILURE;
            continue;
        }
        status = session_run(order);
        if (standin->state == STANDIN_AWAKE || order->was_restarted || order->was_called_off)
            return status;
    }
    if (is_needed < 0 || standin->is_void)
        say("%s", is_needed < 0 ? err.text : standin->why.text);
    return is_needed < 0 || standin->is_void ? STATUS_OWN_FAILURE : status;
}

int run_server(struct spec *spec, const struct spec_reader *reader) {
    struct session_options order = {.spec = spec, .parent = getppid(), .awaits_engine = true};
    if (spec->is_command)
        return session_run(&order);
    AUTO(cache_close) struct cache cache;
    cache_open(&cache, spec);
    AUTO_FREE struct standin *standin = calloc(1, sizeof *standin);
    if (standin == NULL) {
        say("out of memory");
        return STATUS_OWN_FAILURE;
    }
    standin->learner.memory = &cache.memory;
    standin->state = can_stand_in(spec, &cache) ? STANDIN_ASLEEP : STANDIN_AWAKE;
    order.standin = standin;
    order.cache = &cache;
    int status =
        standin->state == STANDIN_ASLEEP ? run_lazily(&order, spec, reader) : session_run(&order);
    standin_free(standin);
    return status;
}
