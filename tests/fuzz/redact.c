#include "spec/redact_args.h"

#include "fuzz/fuzz.h"

/* With each credential put back in place of its mark, the text is as it was. */
FUZZ(input) {
    if (span_contains(input, "masked") || span_find(input, '\0') != NULL)
        return;
    AUTO_BUF struct buf out = {0};
    AUTO_BUF struct buf restored = {0};
    AUTO_STRV struct strv found = {0};
    redact_value(SPAN_NONE, input, &out, &found);
    size_t used = 0;
    for (struct span rest = buf_view(&out); rest.len > 0;) {
        bool is_mark = span_starts(rest, REDACTED);
        require(!is_mark || used < found.len);
        buf_add_span(&restored, is_mark ? span_of(found.items[used++]) : span_head(rest, 1));
        rest = span_skip(rest, is_mark ? strlen(REDACTED) : 1);
    }
    require(used == found.len && span_equals(buf_view(&restored), input));
}
