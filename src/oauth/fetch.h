/* One small HTTP request, waited for. The URLs come from a server, so each address is checked, also
 * after a redirect. */
#pragma once

#include "remote/zone.h"
#include "spec/hosts.h"

/* Where a server may send us. */
struct reach {
    unsigned zones;
    const struct host_rules *hosts; /* those that `may_be_private` may also lie there; or NULL */
};

/* The zones in which this URL's host may lie. */
unsigned reach_zones_for(const struct reach *reach, const struct url *url);
/* Checks a URL that we have not fetched yet, or that a browser will. It asks the resolver. */
int reach_check(const struct reach *reach, const struct url *url, struct error *err);

struct fetch {
    /* The caller sets these. With `headers` or a `body`, no redirect may leave the origin. */
    struct span url;
    struct span headers; /* "NAME: VALUE" and a newline, for each */
    struct span body;    /* makes it a POST */
    bool wants_only_head;

    int status;
    enum zone zone;       /* where the answer came from */
    struct buf challenge; /* the value of WWW-Authenticate */
    struct buf answer;
    struct span json; /* the answer, if it is a JSON object; else absent */
};

#define AUTO_FETCH AUTO(fetch_free)

/* Succeeds for any status. */
int fetch_run(struct fetch *fetch, const struct reach *reach, struct error *err);
/* The error for a refusal by an issuer, with the reason that its answer gives. */
int fetch_explain(const struct fetch *fetch, const char *what, struct error *err);
void fetch_free(struct fetch *fetch);
