/* A box with all that the host keeps around it: its plan, secrets, audit log, network and protected
 * paths. It does not know what the box's stdio carries. Both of `run`'s pipes end in one. */
#pragma once

#include "audit/limit_warnings.h"
#include "audit/netlog.h"
#include "audit/request_log.h"
#include "egress/publish.h"
#include "front/front.h"
#include "run/consent.h"
#include "run/git_watch.h"
#include "run/hints.h"
#include "run/path_watch.h"
#include "run/port_watch.h"
#include "run/prepare.h"

/* Each comes from the loop, never from within a call to the managed box. */
struct managed_box_events {
    /* The plan is made, the log is open, and the first container is about to start. */
    void (*prepared)(void *context);
    /* The server runs. Bind the stdio streams of `channel` now. */
    void (*ready)(void *context);
    /* The init has reported something that the members below or `paths` now show. */
    void (*changed)(void *context);
    /* The init has reported that a protected path is no longer read-only. `changed` follows. May
     * be NULL. */
    void (*unprotected)(void *context);
    /* The container has gone, and another follows under the same ID. Only after
     * managed_box_restart. */
    void (*restarting)(void *context);
    /* Comes once, also if nothing was started. Call managed_box_conclude from here. */
    void (*ended)(void *context, const struct box_end *end);
};

struct managed_box {
    /* The owner sets these, and leaves the rest {0}. */
    struct front *front;
    const struct managed_box_events *events;
    void *context;
    struct preparation prepared; /* the members that prepare.h gives to the owner */
    struct buf extra_setup;      /* goes before the plan's own set-up */

    /* The owner reads these. */
    struct box *box;         /* NULL before the start and after the end */
    struct channel *channel; /* NULL unless the server runs */
    int64_t ready_at;        /* 0 until this container's server runs */
    const char *stopped_by;  /* why we first asked it to stop, for the log; NULL until we do */
    bool is_restarting;      /* it has been asked to stop, so that another can start */
    unsigned restarts;       /* in a row */
    bool has_closed_stdin;
    struct recorder recorder;
    struct netlog netlog;
    struct request_log requests;
    struct hints hints;
    struct consent consent; /* open from the event `prepared` on */
    struct port_watch ports;
    struct limit_warnings limit_warnings;
    struct path_watch paths;
    struct git_watch git;

    struct egress egress;
    struct publisher *publisher; /* NULL unless ports are published */
    bool is_ending_by_term;      /* which we sent, as the server does not read its stdin */
    struct error fault;          /* what the server did to be stopped, if that is why */
    int64_t quiet_since;         /* while it is being stopped: when our stdout last had a backlog */
    bool input_has_hung_up;      /* so what is left of it fits a pipe's buffer */
};

/* Prepares the box off the loop, and then starts it. */
void managed_box_start(struct managed_box *managed);

/* The owner passes these on from the front. While the box is being prepared, a signal or the
 * client's going ends the process. */
void managed_box_follow_client(struct managed_box *managed);
void managed_box_signal(struct managed_box *managed, int signal);
void managed_box_tick(struct managed_box *managed);

/* Whether to read more of the client's input for it. */
bool managed_box_has_room(const struct managed_box *managed);

/* These are for a box that has started. `by` is a word for the log, and `patient` is as in
 * box_stop. */
void managed_box_stop(struct managed_box *managed, const char *by, bool patient);
/* The same, in a hurry. The run then fails with this reason. */
void managed_box_stop_for_fault(struct managed_box *managed, const char *by,
                                const struct error *fault);
/* Replaces the container with one in which the protected paths are read-only again. */
void managed_box_restart(struct managed_box *managed);

/* Closes the log, says why the box ended if that is news, and returns the status to exit with. */
int managed_box_conclude(struct managed_box *managed, const struct box_end *end);
/* After the event `ended` has returned, or if it was never started. */
void managed_box_free(struct managed_box *managed);
