#include "servers/fetch/url.h"

#include <curl/curl.h>

#include "base/text.h"
#include "servers/core/cut.h"

static void handle_free(CURLU **handle) {
    curl_url_cleanup(*handle);
}

static void put_part(struct buf *out, CURLU *handle, const char *before, CURLUPart part) {
    char *text = NULL;
    CURLUcode code =
        curl_url_get(handle, part, &text, part == CURLUPART_PORT ? CURLU_DEFAULT_PORT : 0);
    if (code == CURLUE_OK)
        buf_printf(out, "%s%s", before, text);
    if (code == CURLUE_OUT_OF_MEMORY)
        out_of_memory();
    curl_free(text);
}

static char *join_parts(CURLU *handle, CURLUPart first, const char *between, CURLUPart second) {
    AUTO_BUF struct buf text = {0};
    put_part(&text, handle, "", first);
    if (between != NULL)
        put_part(&text, handle, between, second);
    return buf_take(&text);
}

/* Escapes what people leave unescaped, but for the host, where libcurl wants UTF-8. */
static void put_escaped(struct buf *out, struct span text) {
    const char *slashes = memmem(text.ptr, text.len, "//", 2);
    bool has_host = slashes != NULL && (slashes == text.ptr || slashes[-1] == ':');
    size_t path_at = has_host ? (size_t)(slashes - text.ptr) + 2 + strcspn(slashes + 2, "/?#") : 0;
    for (size_t i = 0; i < text.len; i++) {
        unsigned char byte = (unsigned char)text.ptr[i];
        if (i >= path_at && (byte <= ' ' || byte >= 0x7F))
            buf_printf(out, "%%%02X", byte);
        else
            buf_add_char(out, (char)byte);
    }
}

static int load(CURLU *handle, const char *text, const char *base, struct error *err) {
    AUTO_BUF struct buf escaped = {0};
    AUTO_BUF struct buf scheme = {0};
    put_escaped(&escaped, text_trim(span_head(span_of(text), 2 * FETCH_URL_MAX_BYTES)));
    if (escaped.len > FETCH_URL_MAX_BYTES)
        return error_set(err, "the URL is over the limit of %zu KiB", FETCH_URL_MAX_BYTES / KIB);
    CURLUcode code = base != NULL ? curl_url_set(handle, CURLUPART_URL, base, 0) : CURLUE_OK;
    if (code == CURLUE_OK)
        code = curl_url_set(handle, CURLUPART_URL, buf_str(&escaped), CURLU_NON_SUPPORT_SCHEME);
    if (code != CURLUE_OK)
        return error_set(err, "'%.*s' is not a URL like https://example.com/page: %s",
                         EXCERPT(text, 200), curl_url_strerror(code));
    put_part(&scheme, handle, "", CURLUPART_SCHEME);
    if (strcmp(buf_str(&scheme), "http") != 0 && strcmp(buf_str(&scheme), "https") != 0)
        return error_set(err, "only http and https URLs are fetched, not %.*s", EXCERPT(text, 200));
    return 0;
}

int fetch_url_parse(struct fetch_url *url, const char *text, const char *base, struct error *err) {
    AUTO(handle_free) CURLU *handle = memory_check(curl_url());
    if (load(handle, text, base, err) < 0)
        return -1;
    struct fetch_url made = {
        .text = join_parts(handle, CURLUPART_URL, NULL, CURLUPART_URL),
        .host = join_parts(handle, CURLUPART_HOST, ":", CURLUPART_PORT),
        .target = join_parts(handle, CURLUPART_PATH, "?", CURLUPART_QUERY),
    };
    CURLUcode code = curl_url_set(handle, CURLUPART_URL, "/robots.txt", 0);
    if (code != CURLUE_OK) {
        fetch_url_free(&made);
        return error_set(err, "libcurl: %s", curl_url_strerror(code));
    }
    made.robots = join_parts(handle, CURLUPART_URL, NULL, CURLUPART_URL);
    fetch_url_free(url);
    *url = made;
    return 0;
}

void fetch_url_free(struct fetch_url *url) {
    free(url->text);
    free(url->host);
    free(url->target);
    free(url->robots);
    *url = (struct fetch_url){0};
}
