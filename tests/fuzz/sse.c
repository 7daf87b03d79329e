/* An event stream reads the same however it is cut. */
#include "fuzz/fuzz.h"
#include "unit/remote/sse_transcript.h"

FUZZ(input) {
    AUTO_BUF struct buf whole = {0};
    AUTO_BUF struct buf cut = {0};
    sse_transcribe(input, input.len, &whole);
    sse_transcribe(input, 1 + input.len % 7, &cut);
    require(span_equals(buf_view(&whole), buf_view(&cut)));
}
