#include "endpoint/sessions.h"

#include <inttypes.h>

#include "base/text.h"
#include "endpoint/legacy.h"
#include "endpoint/modern.h"
#include "endpoint/tokens.h"
#include "os/settings.h"

#define ID_RANDOM_BYTES 16

struct session *sessions_find(const struct sessions *sessions, const struct endpoint_caller *caller,
                              struct span id) {
    for (struct session *one = sessions->first; one != NULL; one = one->next) {
        bool has_id = id.ptr == NULL ? one->id == NULL : one->id != NULL && span_is(id, one->id);
        if (has_id && !one->has_ended && caller_equals(&one->caller, caller))
            return one;
    }
    return NULL;
}

/* Where there are several callers, none can take all the room. Sessions that have ended and whose
 * boxes are still stopping have as much room again. */
static int check_room(const struct sessions *sessions, const struct endpoint_caller *caller,
                      struct error *err) {
    size_t share = sessions->callers->len > 1 ? (sessions->limit + 1) / 2 : sessions->limit;
    size_t processes = 0;
    size_t live = 0;
    size_t own = 0;
    for (const struct session *one = sessions->first; one != NULL; one = one->next) {
        processes += one->child.is_active ? 1 : 0;
        live += one->has_ended ? 0 : 1;
        own += !one->has_ended && caller_equals(&one->caller, caller) ? 1 : 0;
    }
    if (live >= sessions->limit || own >= share)
        return error_set(err,
                         "there is no room for another session; end one, or raise %s (%zu) where "
                         "the endpoint runs",
                         setting_name(SETTING_HTTP_SESSIONS), sessions->limit);
    if (processes >= 2 * sessions->limit)
        return error_set(err, "too many boxes are still stopping; try again in a moment");
    return 0;
}

/* The child writes the caller's name in the log. */
static int start_child(struct sessions *sessions, struct session *session, struct error *err) {
    AUTO_STRV struct strv variables = {0};
    strv_addf(&variables, "%s=%s", setting_name(SETTING_CALLER), session->caller.name);
    struct self_request request = {.words = sessions->words, .variables = &variables};
    if (session_start(session, sessions->loop, request, err) < 0)
        return error_wrap(err, "cannot start a session");
    return 0;
}

struct session *sessions_open(struct sessions *sessions, const struct endpoint_caller *caller,
                              bool is_modern, struct error *err) {
    AUTO_BUF struct buf id = {0};
    if (check_room(sessions, caller, err) < 0)
        return NULL;
    if (!is_modern && token_put_random(&id, ID_RANDOM_BYTES, err) < 0)
        return NULL;
    const char *who = caller->name[0] != '\0' ? caller->name : "session";
    struct session *session = NEW(struct session);
    *session = (struct session){.era = is_modern ? &modern_era : &legacy_era,
                                .caller = *caller,
                                .id = is_modern ? NULL : buf_take(&id),
                                .label = text_format("[%s %" PRIu64 "] ", who, ++sessions->started),
                                .errors = sessions->errors,
                                .next = sessions->first};
    if (start_child(sessions, session, err) < 0) {
        session_destroy(session);
        return NULL;
    }
    sessions->first = session;
    return session;
}

void sessions_tick(struct sessions *sessions) {
    for (struct session **link = &sessions->first; *link != NULL;) {
        struct session *session = *link;
        if (session->child.is_active) {
            session_tick(session, sessions->idle_ms);
            link = &session->next;
        } else {
            *link = session->next;
            session_destroy(session);
        }
    }
}

void sessions_end_revoked(struct sessions *sessions) {
    for (struct session *one = sessions->first; one != NULL; one = one->next)
        if (!callers_have(sessions->callers, &one->caller))
            session_end(one, "the token is no longer taken");
}

void sessions_end_all(struct sessions *sessions, const char *why) {
    for (struct session *one = sessions->first; one != NULL; one = one->next)
        session_end(one, why);
}
