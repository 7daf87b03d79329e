/* What is known of past and present boxes, from the launcher and from the audit logs. */
#pragma once

#include "launcher/launcher.h"

struct boxes {
    struct launcher *launcher; /* NULL if it does not answer */
    struct box_list listed;
    struct strv ids;
};

#define AUTO_BOXES AUTO(boxes_free)

/* With `ended_too`, the logs count as well, and a missing launcher is only remarked on. */
int boxes_load(struct boxes *boxes, bool ended_too, struct error *err);
/* The process that runs this remote server. 0 for a box, and for one that has ended. */
pid_t boxes_remote_process(const char *id);
void boxes_free(struct boxes *boxes);

/* A box's row in `ps --json`, for the caller to delete. */
cJSON *boxes_summarise(const struct boxes *boxes, const char *id);

/* The start or exit record of a box as a document, for the caller to delete; NULL if it has none.
 */
cJSON *boxes_record(const char *id, void (*read)(const char *id, struct buf *record));
