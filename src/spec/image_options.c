#include "spec/image_options.h"

#include "base/alphabet.h"
#include "base/json.h"
#include "base/text.h"
#include "spec/reference.h"
#include "spec/setters.h"

#define VALUE_MAX_BYTES 200

/* NAME[=VERSION], as Debian's policy has them. apt reads a hyphen at the end as "remove". */
static bool is_debian_package(const char *text) {
    size_t name_len = strspn(text, LOWER DIGITS "+.-");
    if (name_len < 2 || strchr(LOWER DIGITS, text[0]) == NULL || text_ends(text, "-") ||
        strlen(text) > VALUE_MAX_BYTES)
        return false;
    const char *rest = text + name_len;
    if (rest[0] != '=')
        return rest[0] == '\0';
    const char *version = rest + 1;
    return strspn(version, DIGITS) > 0 && is_made_of(span_of(version), ALNUM "+.~:-");
}

char *absolutize_package(const struct choice *choice, struct error *err) {
    const char *text = choice->text;
    if (span_starts(span_of(text), NIX_PACKAGE_PREFIX)) {
        struct source nix = {0};
        return source_parse(text, choice->base, &nix, err) < 0 ? NULL
                                                               : text_copy(span_of(nix.text));
    }
    if (is_debian_package(text))
        return text_copy(span_of(text));
    error_format(err,
                 "'%.100s' is not a package; name one at a time, from Debian in lower case "
                 "(git, or jq=1.7.1-6) or from Nix (nix:nixpkgs#git)",
                 text);
    return NULL;
}

static int add_bounded(struct strv *list, const char *item, struct error *err) {
    if (strv_has(list, item))
        return 0;
    if (list->len == PACKAGES_MAX)
        return error_set(err, "a server takes at most %d of these", PACKAGES_MAX);
    strv_add(list, item);
    strv_sort(list); /* so that the order in which they were named makes no other image */
    return 0;
}

int add_package(struct spec *spec, const struct choice *choice, struct error *err) {
    AUTO_FREE char *package = absolutize_package(choice, err);
    return package != NULL ? add_bounded(&spec->source.packages, package, err) : -1;
}

int set_base(struct spec *spec, const struct choice *choice, struct error *err) {
    struct reference parts;
    const char *fault = reference_split(choice->text, &parts);
    if (fault != NULL)
        return error_set(err,
                         "'%.100s' is not an image (%s); the form is NAME[:TAG][@DIGEST], such as "
                         "node:22-trixie",
                         choice->text, fault);
    return set_text(spec, choice, err);
}

/* It is written as what follows npm: or pypi: in a source. */
int add_with(struct spec *spec, const struct choice *choice, struct error *err) {
    bool is_npm = spec->source.kind == SOURCE_NPM;
    const char *prefix = is_npm ? "npm:" : "pypi:";
    AUTO_FREE char *text = text_format("%s%s", prefix, choice->text);
    struct source further = {0};
    if (source_parse(text, "/", &further, NULL) < 0 || source_is_tarball(&further))
        return error_set(err, "'%.100s' is not a package of the index; name one at a time, as %s",
                         choice->text, is_npm ? "PKG[@VERSION]" : "PKG[==VERSION]");
    return add_bounded(&spec->source.with, further.text + strlen(prefix), err);
}

static bool is_python_version(const char *text) {
    if (!span_starts(span_of(text), "3."))
        return false;
    const char *minor = text + strlen("3.");
    const char *rest = minor + strspn(minor, DIGITS);
    if (rest == minor || strlen(text) > strlen("3.100.100"))
        return false;
    return rest[0] == '\0' ||
           (rest[0] == '.' && rest[1] != '\0' && is_made_of(span_of(rest + 1), DIGITS));
}

int set_python(struct spec *spec, const struct choice *choice, struct error *err) {
    if (!is_python_version(choice->text))
        return error_set(err, "'%.100s' is not a version of Python; write it like 3.12",
                         choice->text);
    return set_text(spec, choice, err);
}

static bool is_plain_folder(struct span folder) {
    struct span name;
    for (struct span rest = folder; text_split(&rest, '/', &name);)
        if (name.len == 0 || span_is(name, ".") || span_is(name, ".."))
            return false;
    return true;
}

int set_build_from(struct spec *spec, const struct choice *choice, struct error *err) {
    static const char *const files[] = {"flake.nix", "Dockerfile", "package.json",
                                        "pyproject.toml"};
    const char *text = choice->text;
    const char *slash = strrchr(text, '/');
    const char *file = slash != NULL ? slash + 1 : text;
    bool is_path = is_made_of(span_of(text), ALNUM "@+._/-") && strlen(text) <= VALUE_MAX_BYTES &&
                   is_plain_folder(span_of(text));
    for (size_t i = 0; is_path && i < COUNT_OF(files); i++)
        if (strcmp(file, files[i]) == 0)
            return set_text(spec, choice, err);
    return error_set(err,
                     "'%.100s' is not a file to build from; the form is [FOLDER/]FILE, where FILE "
                     "is flake.nix, Dockerfile, package.json or pyproject.toml",
                     text);
}

int check_installable(const struct source *source, const char *origin, struct error *err) {
    if (source->kind != SOURCE_IMAGE && source->kind != SOURCE_NIX)
        return 0;
    return error_set(err, "%s is for built-ins and packages, and %s runs as it is; drop it", origin,
                     source->text);
}

int check_with(const struct source *source, const char *origin, struct error *err) {
    if (source->kind != SOURCE_BUILTIN)
        return check_installable(source, origin, err);
    return error_set(err, "%s is for npm and Python packages; for a built-in, use --package",
                     origin);
}

int check_python(const struct source *source, const char *origin, struct error *err) {
    if (source->kind != SOURCE_BUILTIN && source->kind != SOURCE_NPM)
        return check_installable(source, origin, err);
    return error_set(err, "%s is for Python packages; here, use --package python3", origin);
}

int check_build_from(const struct source *source, const char *origin, struct error *err) {
    if (source->kind == SOURCE_GIT)
        return 0;
    return error_set(err, "%s is for git: sources; drop it", origin);
}

bool source_has_additions(const struct source *source) {
    return source->packages.len > 0 || source->base != NULL;
}

static void put_choice(struct buf *out, const char *name, const char *value) {
    if (value != NULL)
        buf_printf(out, "%s%s %s", out->len > 0 ? "; " : "", name, value);
}

void source_put_choices(const struct source *source, struct buf *out) {
    AUTO_BUF struct buf text = {0};
    put_choice(&text, "build from", source->build_from);
    put_choice(&text, "python", source->python);
    for (size_t i = 0; i < source->with.len; i++)
        put_choice(&text, "with", source->with.items[i]);
    buf_add_str(out, buf_str(&text));
}

bool source_suits_pin(const struct source *source, struct span pin) {
    AUTO_BUF struct buf choices = {0};
    source_put_choices(source, &choices);
    struct span recorded = json_get(pin, PIN_CHOICES);
    return recorded.ptr == NULL ? choices.len == 0 : json_string_is(recorded, buf_str(&choices));
}
