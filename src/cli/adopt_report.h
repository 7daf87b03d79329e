/* What `adopt` prints: each entry's plan, and what came of them all. */
#pragma once

#include "adopt/plan.h"

/* Every grant of an entry that is planned, or the reason why it is not. */
void adopt_report_plan(const struct adopt_plan *plan);
/* The end of a failed server's stderr, on ours. */
void adopt_report_said(const struct strv *said);

/* `names_clients` adds a column for the client. */
void adopt_report_table(const struct adopt_plan *plans, size_t count, bool names_clients);
int adopt_report_json(const struct adopt_plan *plans, size_t count, struct error *err);
