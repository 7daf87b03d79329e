#include "fuzz/fuzz.h"
#include "image/repack.h"

#define OUTPUT_MAX_BYTES MIB /* a small input may unpack to a great deal */

static ssize_t read_input(void *context, char *bytes, size_t capacity, struct error *err) {
    (void)err;
    struct span *rest = context;
    struct span piece = span_head(*rest, capacity);
    if (piece.len > 0)
        memcpy(bytes, piece.ptr, piece.len);
    *rest = span_skip(*rest, piece.len);
    return (ssize_t)piece.len;
}

FUZZ(input) {
    struct error err;
    struct repack_request request = {"localhost/mcp-box/fuzz:1", "nix", read_input, &input};
    struct repack *repack = repack_open(&request, &err);
    require(repack != NULL);
    char bytes[4 * KIB];
    size_t total = 0;
    ssize_t count = 1;
    while (total < OUTPUT_MAX_BYTES && (count = repack_read(repack, bytes, sizeof bytes, &err)) > 0)
        total += (size_t)count;
    require(count != 0 || total % 512 == 0);
    repack_close(repack);
}
