#include "fuzz.h"

#include "host/canonical.h"
#include "lock/layout.h"
#include "spec/lock.h"

FUZZ(input) {
    AUTO_CATALOG struct catalog catalog = {.has_lock = true, .lock_path = strdup("lock")};
    AUTO_BUF struct buf entry = {0};
    AUTO_BUF struct buf first = {0};
    AUTO_BUF struct buf second = {0};
    AUTO_BUF struct buf diff = {0};
    struct span servers;
    struct error err;
    buf_add_span(&catalog.lock_text, input);
    (void)lock_entry(&catalog, "a", &entry, &err);
    if (lock_servers(&catalog, &servers, &err) < 0 || canonical_put(&first, servers, &err) < 0)
        return;
    buf_clear(&catalog.lock_text);
    layout_file(&catalog.lock_text, buf_view(&first));
    require(lock_servers(&catalog, &servers, &err) == 0 &&
            canonical_put(&second, servers, &err) == 0);
    require(span_equals(buf_view(&first), buf_view(&second)));
    layout_diff(&diff, buf_view(&first), buf_view(&second));
    require(diff.len == 0);
    layout_diff(&diff, SPAN_NONE, buf_view(&first));
    layout_diff(&diff, buf_view(&first), json_get(buf_view(&first), "b"));
}
