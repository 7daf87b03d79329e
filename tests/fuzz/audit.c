#include "audit/chain.h"
#include "audit/render.h"
#include "base/json.h"
#include "fuzz/fuzz.h"

FUZZ(input) {
    struct chain chain = chain_begin("a");
    struct error err;
    struct span record;
    (void)chain_add(&chain, input, &err);
    (void)chain_end(&chain, input, &err);
    if (json_parse(input, &record, &err) < 0)
        return;
    AUTO_BUF struct buf shown = {0};
    render_record(record, true, &shown);
    require(strcspn(buf_str(&shown), "\x1b\r\n\a") == shown.len);
}
