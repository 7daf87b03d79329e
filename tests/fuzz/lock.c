#include "fuzz.h"

#include "base/canonical.h"
#include "lock/lock_file.h"
#include "lock/lock_text.h"

FUZZ(input) {
    AUTO_SPECSET struct specset specset = {.has_lock = true, .lock_path = strdup("lock")};
    AUTO_BUF struct buf entry = {0};
    AUTO_BUF struct buf first = {0};
    AUTO_BUF struct buf second = {0};
    AUTO_BUF struct buf diff = {0};
    struct span servers;
    struct error err;
    buf_add_span(&specset.lock_text, input);
    (void)lock_entry(&specset, "a", &entry, &err);
    if (lock_servers(&specset, &servers, &err) < 0 || canonical_put(&first, servers, &err) < 0)
        return;
    buf_clear(&specset.lock_text);
    lock_text_file(&specset.lock_text, buf_view(&first));
    require(lock_servers(&specset, &servers, &err) == 0 &&
            canonical_put(&second, servers, &err) == 0);
    require(span_equals(buf_view(&first), buf_view(&second)));
    lock_text_diff(&diff, buf_view(&first), buf_view(&second));
    require(diff.len == 0);
    lock_text_diff(&diff, SPAN_NONE, buf_view(&first));
    lock_text_diff(&diff, buf_view(&first), json_get(buf_view(&first), "b"));
}
