/* The folder of audit logs, which is also the record of which boxes there have been. */
#pragma once

#include "base/strv.h"

/* The path of a box's log, for the caller to free; `prepare` creates the folder. NULL on failure.
 */
char *log_folder_path(const char *id, bool prepare, struct error *err);

/* Appends the IDs that have a log, in alphabetical order. */
int log_folder_list(struct strv *ids, struct error *err);
/* Puts them in the order in which the boxes started. */
void log_folder_sort_by_start(struct strv *ids);

/* The one of `ids` that is `prefix`, or else the only one that starts so. NULL, with the reason. */
const char *log_folder_match(const struct strv *ids, const char *prefix, struct error *err);

/* The ID without its random end. */
struct span log_folder_label(const char *id);

/* Whether the process that writes this box's log is alive. */
bool log_folder_is_live(const char *id);

/* Appends a log's first record, or its last if that is the exit. Appends nothing if there is no
 * such record; what is appended is valid JSON. Neither checks the chain. */
void log_folder_read_start(const char *id, struct buf *record);
void log_folder_read_exit(const char *id, struct buf *record);
