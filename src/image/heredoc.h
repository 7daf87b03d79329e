/* Here-documents in a Dockerfile. Docker 28's classic builder accepts `RUN <<END`, drops its lines
 * and reports success, so its errors cannot tell us of one. */
#pragma once

#include "base/span.h"

/* Whether a word <<NAME is followed by a line that holds only NAME. */
bool heredoc_is_in(struct span dockerfile);
