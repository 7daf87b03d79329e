#include "servers/fetch/fetch.h"

#include "servers/core/cut.h"
#include "servers/fetch/charset.h"
#include "servers/fetch/content.h"
#include "servers/fetch/convert_html.h"
#include "servers/fetch/http.h"
#include "servers/fetch/robots.h"

#define BODY_MAX_BYTES (8 * MIB) /* after decompression; the rest is not downloaded */
#define MAX_REDIRECTS 10
#define EXCERPT_BYTES 500 /* of the page that comes with an HTTP error */
#define URL_BYTES 300     /* in a message */
#define ROBOTS_HINT "The user can open the page, or start this server with --ignore-robots-txt"

enum {
    URL,
    MAX_LENGTH,
    START_INDEX,
    RAW
};

struct visit {
    struct fetch_http http;
    struct fetch_url url;
    struct fetch_response page;
    struct fetch_response robots;
    struct buf robots_url; /* the one that `robots` answers */
};

static void visit_free(struct visit *visit) {
    fetch_http_close(&visit->http);
    fetch_url_free(&visit->url);
    fetch_response_free(&visit->page);
    fetch_response_free(&visit->robots);
    buf_free(&visit->robots_url);
}

static int follow(struct fetch_url *url, const char *redirect, struct error *err) {
    if (fetch_url_parse(url, redirect, NULL, err) < 0)
        return error_wrap(err, "%.*s redirects", EXCERPT(url->text, URL_BYTES));
    return 0;
}

/* RFC 9309: a file that is absent, forbidden or lost in redirects has no rules. */
static int load_robots(struct visit *visit, struct error *err) {
    struct fetch_response *robots = &visit->robots;
    AUTO_URL struct fetch_url url = {0};
    if (fetch_url_parse(&url, visit->url.robots, NULL, err) < 0)
        return -1;
    for (int hops = 0;; hops++) {
        if (fetch_get(&visit->http, &url, robots, err) < 0)
            return -1;
        if (robots->redirect == NULL || hops == MAX_REDIRECTS ||
            follow(&url, robots->redirect, err) < 0)
            break;
    }
    if (robots->status >= 500)
        return error_set(err,
                         "%.*s answers HTTP %ld, which bars automated clients from the site "
                         "for now. " ROBOTS_HINT,
                         EXCERPT(url.text, URL_BYTES), robots->status);
    size_t len = robots->status < 300 ? robots->body.len : 0;
    while (robots->is_cut && len > 0 && robots->body.data[len - 1] != '\n')
        len--; /* half a rule would say something else */
    buf_truncate(&robots->body, len);
    buf_clear(&visit->robots_url);
    buf_add_str(&visit->robots_url, visit->url.robots);
    return 0;
}

static int check_robots(struct visit *visit, const char *user_agent, struct error *err) {
    const struct fetch_url *url = &visit->url;
    if (strcmp(buf_str(&visit->robots_url), url->robots) != 0 && load_robots(visit, err) < 0)
        return -1;
    if (fetch_robots_check(buf_view(&visit->robots.body), user_agent, url->target, err) < 0)
        return error_set(
            err, "robots.txt of %.200s bars automated clients from %.*s: %.300s. " ROBOTS_HINT,
            url->host, EXCERPT(url->target, URL_BYTES), error_text(err));
    return 0;
}

/* Redirects are followed here, so that each step meets the scheme check and its robots.txt. */
static int download(struct visit *visit, const struct fetch_settings *settings, struct error *err) {
    for (int hops = 0;; hops++) {
        if (!settings->ignore_robots && check_robots(visit, settings->user_agent, err) < 0)
            return -1;
        if (fetch_get(&visit->http, &visit->url, &visit->page, err) < 0)
            return -1;
        if (visit->page.redirect == NULL)
            return 0;
        if (hops == MAX_REDIRECTS)
            return error_set(err, "gave up after %d redirects, at %.*s", hops,
                             EXCERPT(visit->url.text, URL_BYTES));
        if (follow(&visit->url, visit->page.redirect, err) < 0)
            return -1;
    }
}

static int extract_text(const struct builtin_call *call, const struct visit *visit,
                        struct buf *text, struct error *err) {
    const struct fetch_response *page = &visit->page;
    enum fetch_kind kind = fetch_classify(page->content_type, buf_view(&page->body));
    if (kind == FETCH_BINARY)
        return error_set(err,
                         "%.*s is not text (Content-Type: %.100s), and fetch returns only "
                         "text",
                         EXCERPT(visit->url.text, URL_BYTES), page->content_type);
    AUTO_BUF struct buf html = {0};
    bool converts = kind == FETCH_HTML && !call->args[RAW].flag;
    fetch_decode(buf_view(&page->body), page->content_type, kind != FETCH_TEXT,
                 converts ? &html : text);
    if (converts && fetch_convert(call, buf_view(&html), visit->url.text, text, err) < 0)
        return error_set(err, "cannot turn %.*s into Markdown: %.300s. Pass `raw` to get its HTML",
                         EXCERPT(visit->url.text, URL_BYTES), error_text(err));
    if (page->is_cut)
        buf_truncate(text, cut_unfinished(buf_view(text)).len);
    if (converts && text->len == 0)
        buf_add_str(text, "[The page has no text. It may need JavaScript; `raw` shows its HTML.]");
    return buf_check(text, err);
}

static int fetch(struct builtin_call *call, struct error *err) {
    AUTO(visit_free)
    struct visit visit = {.page.max_bytes = BODY_MAX_BYTES,
                          .robots.max_bytes = FETCH_ROBOTS_MAX_BYTES};
    AUTO_BUF struct buf text = {0};
    if (fetch_url_parse(&visit.url, call->args[URL].text, NULL, err) < 0)
        return -1;
    if (fetch_http_open(&visit.http, call, err) < 0)
        return -1;
    if (download(&visit, call->settings, err) < 0)
        return -1;
    int status = extract_text(call, &visit, &text, err);
    if (visit.page.status >= 300)
        return error_set(err, "%.*s answers HTTP %ld\n\n%.*s", EXCERPT(visit.url.text, URL_BYTES),
                         visit.page.status,
                         EXCERPT(buf_str(&text), status == 0 ? EXCERPT_BYTES : 0));
    if (status < 0)
        return -1;
    if (visit.page.is_cut)
        buf_printf(&call->text, "[Only the first %zu MiB were downloaded.]\n",
                   BODY_MAX_BYTES / MIB);
    buf_printf(&call->text, "Contents of %s:\n", visit.url.text);
    return fetch_put_page(&call->text, buf_view(&text), (size_t)call->args[START_INDEX].number,
                          (size_t)call->args[MAX_LENGTH].number, err);
}

static const struct builtin_tool tool = {
    .name = "fetch",
    .title = "Fetch a URL",
    .description = "Downloads an http or https URL and returns its text, with HTML turned into "
                   "Markdown. Long content comes in parts: the result names the `start_index` of "
                   "the next. Scripts are not run.",
    .params[URL] = {.name = "url", .required = true, .description = "The URL to fetch."},
    .params[MAX_LENGTH] = {.name = "max_length",
                           .description = "The most characters to return.",
                           .type = PARAM_INTEGER,
                           .min = 1,
                           .max = 999999,
                           .fallback = 5000},
    .params[START_INDEX] = {.name = "start_index",
                            .description = "Characters to skip, to go on from an earlier call.",
                            .type = PARAM_INTEGER,
                            .max = INT32_MAX},
    .params[RAW] = {.name = "raw",
                    .description = "Return HTML as it is, not as Markdown.",
                    .type = PARAM_BOOLEAN},
    .read_only = true,
    .idempotent = true,
    .open_world = true,
    .run = fetch,
};

struct builtin_server fetch_server(const struct fetch_settings *settings) {
    return (struct builtin_server){
        .name = "mcp-box-fetch", .tools = &tool, .tool_count = 1, .settings = settings};
}
