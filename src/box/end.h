/* How a box ended, in words and as an exit status. Pure. */
#pragma once

#include "box/plan.h"
#include "wire/status.h"

enum box_cause {
    BOX_EXITED,
    BOX_SIGNALLED,
    BOX_OUT_OF_MEMORY,
    BOX_NOT_STARTED,
    BOX_LOST, /* the engine or the init went away, or broke the rules */
};

struct box_end {
    enum box_cause cause;
    int status;
    bool was_stopped; /* through the engine, as `mcp-box stop` does */
    struct error why; /* a sentence for a person; may hold text from the box */
};

/* The init has reported the end. `exit` is the number in its FRAME_EXIT. `refusal` is NULL if the
 * server had started, and otherwise the reason why not, which may be empty. */
struct box_end box_end_from_exit(const struct plan *plan, uint32_t exit, const char *refusal);

/* What is known of a box whose init did not report the end. */
struct box_loss {
    struct exit_info info;
    bool init_had_started;
    const char *violation; /* the rule that it broke, or its reason not to start; may be empty */
    struct span stray_output;
};

struct box_end box_end_from_loss(const struct plan *plan, const struct box_loss *loss);
