#include "fuzz.h"

#include "base/secret_mark.h"

static struct span own_mark(const void *context, struct span name) {
    (void)context;
    return span_between(name.ptr - strlen("[secret:"), span_end(name) + strlen("]"));
}

/* With each mark as its own value, the text comes back whole. */
FUZZ(input) {
    AUTO_BUF struct buf filled = {0};
    require(secret_marks_fill(input, own_mark, NULL, &filled, NULL) == 0);
    require(span_equals(buf_view(&filled), input));
}
