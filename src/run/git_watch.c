#include "run/git_watch.h"

#include "base/text.h"
#include "mcp/own_error.h"

#define LINES_MAX 8              /* from one crossing */
#define NEWS_MAX_BYTES (8 * KIB) /* in one result */

static void free_launched(struct git_watch *watch) {
    mounts_free(&watch->launched.mounts);
    strv_free(&watch->launched.protection.nested);
}

const struct plan *git_watch_begin(struct git_watch *watch, struct error *err) {
    const struct plan *plan = watch->recorder->plan;
    struct plan *launched = &watch->launched;
    if (watch->session->len == 0)
        return plan;
    if (git_session_protect(watch->session, &plan->protection, err) < 0)
        return NULL;
    free_launched(watch);
    *launched = *plan;
    launched->mounts = (struct mounts){0};
    launched->protection.nested = (struct strv){0};
    strv_add_all(&launched->protection.nested, &plan->protection.nested);
    for (size_t i = 0; i < plan->mounts.len; i++)
        if (mounts_put(&launched->mounts, &plan->mounts.items[i], err) < 0)
            return NULL;
    if (git_session_mount(watch->session, &launched->mounts, &launched->protection.nested, err) < 0)
        return NULL;
    return launched;
}

/* The box has chosen the names in the sentence, so it is redacted and its escapes are defused. */
static void tell(struct git_watch *watch, const char *sentence) {
    AUTO_BUF struct buf redacted = {0};
    AUTO_BUF struct buf line = {0};
    redact_text(watch->recorder->redactor, span_of(sentence), true, &redacted);
    text_put_safe_line(&line, buf_view(&redacted));
    recorder_warn(watch->recorder, buf_view(&line));
    if (watch->news.len + line.len < NEWS_MAX_BYTES)
        buf_printf(&watch->news, "%s" MCP_OWN_PREFIX "%s", watch->news.len > 0 ? "\n" : "",
                   buf_str(&line));
}

void git_watch_sync(struct git_watch *watch, enum git_moment moment) {
    AUTO_STRV struct strv news = {0};
    if (watch->launched.spec == NULL) /* no box has had a private folder */
        return;
    git_session_sync(watch->session, moment, &news);
    for (size_t i = 0; i < min_size(news.len, LINES_MAX); i++)
        tell(watch, news.items[i]);
    if (news.len <= LINES_MAX)
        return;
    AUTO_FREE char *rest = text_format(
        "and %zu more of the box's changes to git were not passed on", news.len - LINES_MAX);
    tell(watch, rest);
}

void git_watch_free(struct git_watch *watch) {
    free_launched(watch);
    buf_free(&watch->news);
}
