#include "spec/source.h"

#include <ctype.h>
#include <stdio.h>

#include "base/alphabet.h"
#include "base/text.h"
#include "base/utf8.h"
#include "os/path.h"
#include "os/url.h"
#include "spec/reference.h"

#define SHOWN_PREFIX_BYTES 24

/* A source taken apart. Its text is the three, one after another. */
struct parts {
    struct buf package;
    const char *separator;
    struct buf version;
};

static void parts_free(struct parts *parts) {
    buf_free(&parts->package);
    buf_free(&parts->version);
}

/* A password in a source's URL would be shown in messages, and written to logs and locks. */
static int refuse_password(struct span url, struct error *err) {
    const char *scheme_end = memmem(url.ptr, url.len, "://", 3);
    if (scheme_end == NULL)
        return 0;
    struct span rest = span_between(scheme_end + 3, span_end(url));
    struct span authority = SPAN_NONE;
    text_split(&rest, '/', &authority);
    const char *at = span_find(authority, '@');
    bool is_ssh = span_starts(url, "ssh:") || span_starts(url, "git+ssh:");
    if (at != NULL && (!is_ssh || span_find(span_between(authority.ptr, at), ':') != NULL))
        return error_set(err, "its credentials would end up in logs; use SSH, or a local clone");
    return 0;
}

static bool is_web_address(const char *text) {
    return span_starts(span_of(text), "https://") || span_starts(span_of(text), "http://");
}

/* A query is refused since it is where a token would be. */
static int parse_tarball(const char *url, struct parts *parts, struct error *err) {
    struct span rest = span_of(strstr(url, "://") + strlen("://"));
    if (refuse_password(span_of(url), err) < 0)
        return -1;
    if (rest.len == 0 || !is_made_of(rest, ALNUM "._~:/@%+,=-[]"))
        return error_set(err, "a tarball's URL has a host and a path, and no query");
    buf_add_str(&parts->package, url);
    return 0;
}

/* As npx and uvx take a repository. */
static bool is_git_spec(const char *text) {
    static const char *const starts[] = {"git+", "git:", "github:", "gitlab:", "bitbucket:"};
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (span_starts(span_of(text), starts[i]))
            return true;
    return text_ends(text, ".git") && strstr(text, "://") != NULL;
}

static int parse_npm(const char *text, const char *base, struct parts *parts, struct error *err) {
    (void)base;
    if (is_git_spec(text))
        return error_set(err, "a repository is git:URL[#REVISION] --build-from package.json");
    if (is_web_address(text))
        return parse_tarball(text, parts, err);
    const char *slash = text[0] == '@' ? strchr(text, '/') : NULL;
    const char *name = slash != NULL ? slash + 1 : text;
    const char *end = name + strcspn(name, "@");
    struct span version = span_of(*end != '\0' ? end + 1 : end);
    if ((slash != NULL && !is_word(span_between(text + 1, slash), ALNUM "._-")) ||
        !is_word(span_between(name, end), ALNUM "._-"))
        return error_set(err, "that is no package's name");
    if ((*end != '\0' && version.len == 0) || span_starts(version, ".") ||
        !is_made_of(version, ALNUM ".+-^~<>=*| "))
        return error_set(err, "that is no version, range or tag");
    buf_add_span(&parts->package, span_between(text, end));
    if (!span_is(version, "latest"))
        buf_add_span(&parts->version, version);
    parts->separator = "@";
    return 0;
}

static int parse_pypi(const char *text, const char *base, struct parts *parts, struct error *err) {
    (void)base;
    if (is_git_spec(text))
        return error_set(err, "a repository is git:URL[#REVISION] --build-from pyproject.toml");
    size_t len = strspn(text, ALNUM "._-");
    if (!is_word((struct span){text, len}, ALNUM "._-") || !isalnum((unsigned char)text[len - 1]))
        return error_set(err, "that is no package's name");
    /* The index ignores case, and reads any run of punctuation as one hyphen. */
    for (size_t i = 0; i < len; i++)
        if (isalnum((unsigned char)text[i]))
            buf_add_char(&parts->package, (char)tolower((unsigned char)text[i]));
        else if (isalnum((unsigned char)text[i - 1]))
            buf_add_char(&parts->package, '-');
    const char *rest = text + len;
    if (*rest == '[') {
        const char *close = rest + 1 + strspn(rest + 1, ALNUM "._,-");
        if (*close != ']')
            return error_set(err, "extras are written [one,two]");
        buf_add_span(&parts->version, span_between(rest, close + 1));
        rest = close + 1;
    }
    if (*rest == '\0' || strcmp(rest, "@latest") == 0)
        return 0;
    bool is_uvx_form = *rest == '@';
    rest += is_uvx_form;
    if (!is_made_of(span_of(rest), ALNUM ".+-_*,<>=!~") || strpbrk(rest, DIGITS) == NULL ||
        (!is_uvx_form && strchr("<>=!~", *rest) == NULL))
        return error_set(err, "that is no version");
    buf_printf(&parts->version, "%s%s", is_uvx_form ? "==" : "", rest);
    return 0;
}

struct span source_short_repository(struct span repository) {
    static const char *const defaults[] = {"docker.io/library/", "docker.io/", "library/"};
    for (size_t i = 0; i < COUNT_OF(defaults); i++) {
        if (!span_starts(repository, defaults[i]))
            continue;
        /* What is left must not read as another registry's, or shorten again. */
        struct span rest = span_skip(repository, strlen(defaults[i]));
        const char *slash = span_find(rest, '/');
        struct span first = slash != NULL ? span_between(rest.ptr, slash) : SPAN_NONE;
        if (slash == NULL || (!text_ends(defaults[i], "library/") &&
                              is_made_of(first, LOWER DIGITS "_-") && !span_is(first, "localhost")))
            return rest;
    }
    return repository;
}

static int parse_image(const char *text, const char *base, struct parts *parts, struct error *err) {
    (void)base;
    struct reference reference;
    const char *fault = reference_split(text, &reference);
    if (fault != NULL)
        return error_set(err, "%s", fault);
    buf_add_span(&parts->package, source_short_repository(reference.name));
    buf_add_str(&parts->version, span_end(reference.name));
    return 0;
}

static int add_folder(struct span folder, const char *base, struct buf *out, struct error *err) {
    AUTO_FREE char *typed = text_copy(folder);
    AUTO_FREE char *path = path_absolute(base, typed, err);
    if (path == NULL)
        return -1;
    if (strpbrk(path, "#?") != NULL)
        return error_set(err, "the folder's path holds # or ?; move or link it elsewhere");
    buf_add_str(out, path);
    return 0;
}

static int parse_git(const char *text, const char *base, struct parts *parts, struct error *err) {
    struct span url = text_before(text, "#");
    /* In git://HOST/PATH, the `git:` that was taken for our prefix is the URL's scheme too. */
    if (span_starts(url, "//")) {
        AUTO_FREE char *whole = text_format("git:%s", text);
        return parse_git(whole, base, parts, err);
    }
    struct span revision = span_skip(span_of(text), url.len + 1);
    if (text[url.len] != '\0' && !is_word(revision, ALNUM "._/+@-"))
        return error_set(err, "that is no branch, tag or commit");
    buf_add_span(&parts->version, revision);
    parts->separator = "#";
    if (span_starts(url, "file:///"))
        url = span_skip(url, strlen("file://"));
    if (url.len == 0 || url.ptr[0] == '-')
        return error_set(err, "that is no repository");
    /* As git has it: a colon before any slash makes it remote. */
    if (url.ptr[strcspn(url.ptr, ":/#")] != ':')
        return add_folder(url, base, &parts->package, err);
    while (span_end(url)[-1] == '/')
        url.len--;
    buf_add_span(&parts->package, url);
    return refuse_password(url, err);
}

static int parse_nix(const char *text, const char *base, struct parts *parts, struct error *err) {
    if (text[0] == '-' || text[0] == '#' || text[0] == '\0')
        return error_set(err, "that is no installable");
    size_t scheme_len = span_starts(span_of(text), "path:") ? strlen("path:") : 0;
    if (scheme_len == 0 && strchr("./~", text[0]) == NULL) {
        buf_add_str(&parts->package, text);
        return refuse_password(span_of(text), err);
    }
    struct span folder = text_before(text + scheme_len, "#?");
    buf_add(&parts->package, text, scheme_len);
    if (add_folder(folder, base, &parts->package, err) < 0)
        return -1;
    buf_add_str(&parts->package, folder.ptr + folder.len);
    return 0;
}

static int parse_dir(const char *text, const char *base, struct parts *parts, struct error *err) {
    static const char *const languages[] = {"#node", "#bun", "#python"};
    struct span typed = span_of(text);
    for (size_t i = 0; i < COUNT_OF(languages); i++) {
        if (text_ends(text, languages[i])) {
            typed.len -= strlen(languages[i]);
            buf_add_str(&parts->version, languages[i] + 1);
        }
    }
    if (typed.len == 0)
        return error_set(err, "the path is empty");
    AUTO_FREE char *copy = text_copy(typed);
    AUTO_FREE char *path = path_absolute(base, copy, err);
    if (path == NULL)
        return -1;
    for (size_t i = 0; parts->version.len == 0 && i < COUNT_OF(languages); i++)
        if (text_ends(path, languages[i]))
            return error_set(err, "its path ends in %s, which would be read as its language",
                             languages[i]);
    buf_add_str(&parts->package, path);
    parts->separator = "#";
    return 0;
}

static const struct {
    const char *name;
    const char *form;
    int (*parse)(const char *text, const char *base, struct parts *parts, struct error *err);
} kinds[] = {
    [SOURCE_BUILTIN] = {"built-in", NULL, NULL},
    [SOURCE_REMOTE] = {"remote", NULL, NULL},
    [SOURCE_NPM] = {"npm", "PKG[@VERSION]", parse_npm},
    [SOURCE_PYPI] = {"pypi", "PKG[==VERSION]", parse_pypi},
    [SOURCE_IMAGE] = {"image", "NAME[:TAG][@DIGEST]", parse_image},
    [SOURCE_GIT] = {"git", "URL[#REVISION]", parse_git},
    [SOURCE_NIX] = {"nix", "FLAKE[#PACKAGE]", parse_nix},
    [SOURCE_DIR] = {"dir", "PATH[#node|#bun|#python]", parse_dir},
};

static bool is_plain_text(struct span text) {
    uint32_t code;
    for (size_t len; text.len > 0; text = span_skip(text, len))
        if ((len = utf8_decode(text, &code)) == 0 || code < ' ' || text_drives_a_terminal(code))
            return false;
    return true;
}

static int parse_as(enum source_kind kind, const char *text, const char *base,
                    struct source *source, struct error *err) {
    AUTO(parts_free) struct parts parts = {.separator = ""};
    if (kinds[kind].parse(text, base, &parts, err) < 0)
        return error_set(err, "cannot read the %s: source: %.800s; the form is %s:%s",
                         kinds[kind].name, error_text(err), kinds[kind].name, kinds[kind].form);
    if (buf_check(&parts.package, err) < 0 || buf_check(&parts.version, err) < 0)
        return -1;
    int len = snprintf(source->text, sizeof source->text, "%s:%s%s%s", kinds[kind].name,
                       buf_str(&parts.package), parts.version.len > 0 ? parts.separator : "",
                       buf_str(&parts.version));
    if (len < 0 || len > SOURCE_MAX_BYTES || !is_plain_text(span_of(source->text)))
        return error_set(err, "a source is at most %d bytes of printable UTF-8", SOURCE_MAX_BYTES);
    source->kind = kind;
    snprintf(source->package, sizeof source->package, "%s", buf_str(&parts.package));
    snprintf(source->version, sizeof source->version, "%s", buf_str(&parts.version));
    return 0;
}

static int parse_remote(const char *text, struct source *source, struct error *err) {
    AUTO_URL struct url url = {0};
    if (url_parse(span_of(text), NULL, &url, err) < 0)
        return error_wrap(err, "cannot read the server's URL");
    if (!url.is_https && !url_is_loopback(&url))
        return error_set(err,
                         "%s has no TLS, which only a server on loopback may do without; use "
                         "https://, or a tunnel to a port of localhost",
                         url.origin);
    if (strlen(url.text) > SOURCE_MAX_BYTES)
        return error_set(err, "a server's URL is at most %d bytes", SOURCE_MAX_BYTES);
    source->kind = SOURCE_REMOTE;
    snprintf(source->text, sizeof source->text, "%s", url.text);
    snprintf(source->package, sizeof source->package, "%s", url.text);
    source->version[0] = '\0';
    return 0;
}

static bool is_path(const char *text) {
    struct span first = text_before(text, "/");
    return text[0] == '/' || span_is(first, ".") || span_is(first, "..") || span_is(first, "~");
}

int source_parse(const char *text, const char *base, struct source *source, struct error *err) {
    if (is_path(text))
        return parse_as(SOURCE_DIR, text, base, source, err);
    if (text_starts_in_any_case(span_of(text), "https:") ||
        text_starts_in_any_case(span_of(text), "http:"))
        return parse_remote(text, source, err);
    struct span prefix = text_before(text, ":");
    for (enum source_kind kind = SOURCE_NPM; kind <= SOURCE_DIR; kind++)
        if (span_is(prefix, kinds[kind].name) && text[prefix.len] == ':')
            return parse_as(kind, text + prefix.len + 1, base, source, err);
    return error_set(err, "'%.*s:' is not a source; use npm:, pypi:, image:, git:, nix: or dir:",
                     SPAN_ARG(span_head(prefix, SHOWN_PREFIX_BYTES)));
}

bool source_is_meant(const char *text) {
    return strchr(text, ':') != NULL || is_path(text);
}

void source_set_builtin(struct source *source, const char *name) {
    source->kind = SOURCE_BUILTIN;
    snprintf(source->text, sizeof source->text, "%s", name);
    snprintf(source->package, sizeof source->package, "%s", name);
    source->version[0] = '\0';
}

const char *source_kind_name(enum source_kind kind) {
    return kinds[kind].name;
}

bool source_is_tarball(const struct source *source) {
    return source->kind == SOURCE_NPM && is_web_address(source->package);
}

bool source_same_package(const struct source *a, const struct source *b) {
    return a->kind == b->kind && strcmp(a->package, b->package) == 0;
}

void source_free(struct source *source) {
    strv_free(&source->packages);
    strv_free(&source->with);
    free(source->base);
    free(source->python);
    free(source->build_from);
    free(source->bin);
    free(source->pin);
    free(source->locked_as);
    *source = (struct source){0};
}
