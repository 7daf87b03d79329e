#include "fuzz.h"

#include "base/canonical.h"
#include "lock/lock_file.h"
#include "lock/lock_text.h"
#include "lock/permissions.h"

/* A grant covers itself, and never the unfiltered network unless it is that. */
static void check_permission(const char *text) {
    AUTO_GRANTS struct grants grants = {0};
    AUTO_GRANTS struct grants bridge = {0};
    require(permission_read("network bridge", &bridge));
    if (permission_read(text, &grants))
        require(grants.len == 1 && grants_cover(&grants, &grants.items[0]));
    require(grants_cover(&grants, &bridge.items[0]) == (strcmp(text, "network bridge") == 0));
}

FUZZ(input) {
    AUTO_SPECSET struct specset specset = {.has_lock = true, .lock_path = strdup("lock")};
    AUTO_BUF struct buf entry = {0};
    AUTO_BUF struct buf first = {0};
    AUTO_BUF struct buf second = {0};
    AUTO_BUF struct buf diff = {0};
    struct span servers;
    struct error err;
    buf_add_span(&specset.lock_text, input);
    check_permission(buf_str(&specset.lock_text));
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
