/* The attach stream, the frames in it, and the set-up. */
#include "engine/attach.h"
#include "fuzz/fuzz.h"
#include "wire/frame.h"
#include "wire/setup.h"

FUZZ(input) {
    struct demux demux = {0};
    AUTO(frame_reader_free) struct frame_reader reader = {.max_bytes = 300};
    struct span piece;
    struct frame frame;
    struct error err;
    while (demux_next(&demux, &input, &piece) > DEMUX_NONE) {
        int found;
        while ((found = frame_next(&reader, &piece, &frame, &err)) > 0) {
            require(frame.payload.len <= reader.max_bytes && frame.type < FRAME_TYPE_END);
            const char *field = setup_get(frame.payload, SETUP_ARGUMENT);
            require(field == NULL || strlen(field) < frame.payload.len);
        }
        if (found < 0)
            return;
    }
}
