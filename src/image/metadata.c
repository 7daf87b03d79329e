#include "image/metadata.h"

#include "base/json.h"
#include "base/text.h"
#include "image/dir_source.h"
#include "image/pulled_source.h"
#include "image/read_file.h"
#include "image/recipe.h"
#include "spec/image_options.h"

#define LISTED_MAX_BYTES 500 /* of programs' names in a message */

static const cJSON *config_of(const struct image *image) {
    return jtree_get(image->details, "Config");
}

/* Anybody can put a label on an image, so that of one from a registry is not read. */
static cJSON *read_metadata(const struct source *source, const struct image *image) {
    if (source->kind == SOURCE_IMAGE || source->kind == SOURCE_BUILTIN)
        return NULL;
    return cJSON_Parse(jtree_text(jtree_get(config_of(image), "Labels"), LABEL_METADATA));
}

cJSON *image_metadata_labels(const cJSON *metadata) {
    AUTO_FREE char *text = memory_check(cJSON_PrintUnformatted(metadata));
    cJSON *labels = cJSON_CreateObject();
    cJSON_AddStringToObject(labels, LABEL_METADATA, text);
    return labels;
}

static const char *preferred_program(const cJSON *metadata) {
    const cJSON *programs = jtree_get(metadata, "programs");
    const char *named = jtree_text(programs, jtree_text(metadata, "main"));
    if (named[0] != '\0')
        return named;
    const char *only = NULL; /* several names for one file are one program */
    const cJSON *program;
    cJSON_ArrayForEach(program, programs) {
        if (!cJSON_IsString(program) || (only != NULL && strcmp(only, program->valuestring) != 0))
            return NULL;
        only = program->valuestring;
    }
    return only;
}

void image_metadata_put_entry_point(const cJSON *metadata, struct buf *dockerfile) {
    if (jtree_get(metadata, "programs") == NULL)
        return;
    const char *program = preferred_program(metadata);
    buf_add_str(dockerfile, "ENTRYPOINT [");
    if (program != NULL)
        json_put_str(dockerfile, program);
    buf_add_str(dockerfile, "]\n");
}

static int ask_to_choose(const struct source *source, const cJSON *programs, struct error *err) {
    AUTO_BUF struct buf names = {0};
    const cJSON *program;
    cJSON_ArrayForEach(program, programs) {
        if (program->string != NULL)
            buf_printf(&names, "%s%s", names.len > 0 ? ", " : "", program->string);
    }
    if (names.len == 0)
        return error_set(err,
                         "%s has no program of its own; name one in its image with --bin, as in "
                         "`--bin python -- -m MODULE` or `--bin node -- /opt/server/FILE`",
                         source->text);
    return error_set(err, "%s has %s%s: choose with --bin NAME (`bin:` in a spec file) from %.*s%s",
                     source->text, source->bin != NULL ? "no program " : "several programs",
                     source->bin != NULL ? source->bin : "", LISTED_MAX_BYTES, buf_str(&names),
                     names.len > LISTED_MAX_BYTES ? "..." : "");
}

static int add_program(const struct source *source, const cJSON *metadata, struct strv *command,
                       struct error *err) {
    const cJSON *programs = jtree_get(metadata, "programs");
    const char *bin = source->bin;
    const char *chosen =
        bin != NULL ? cJSON_GetStringValue(jtree_get(programs, bin)) : preferred_program(metadata);
    if (chosen == NULL && bin != NULL &&
        (bin[0] == '/' || strcmp(bin, "node") == 0 || strcmp(bin, "python") == 0))
        chosen = bin;
    if (chosen == NULL)
        return ask_to_choose(source, programs, err);
    strv_add(command, chosen);
    return 0;
}

/* A built-in's command is in its profile, and its image has at most Debian's own CMD. So where such
 * an image is named with image:, its label says which server it holds. */
static void add_usual_command(const struct image *image, struct strv *command) {
    static const char *const programs[][2] = {{"fetch", "mcp-box-fetch"},
                                              {"filesystem", "mcp-server-filesystem"},
                                              {"shell", "mcp-box-shell"},
                                              {"sqlite", "mcp-box-sqlite"}};
    const char *recipe = jtree_text(jtree_get(config_of(image), "Labels"), LABEL_RECIPE);
    AUTO_STRV struct strv words = {0};
    jtree_read_strings(jtree_get(config_of(image), "Cmd"), &words);
    bool is_debians = words.len == 1 && strcmp(words.items[0], "bash") == 0;
    bool has_own = command->len > 0 || (words.len > 0 && !is_debians);
    for (size_t i = 0; !has_own && i < COUNT_OF(programs); i++) {
        if (strcmp(recipe, programs[i][0]) == 0) {
            strv_add(command, programs[i][1]);
            return;
        }
    }
    strv_add_all(command, &words);
}

/* As with `docker run`: arguments take the place of CMD, and another entry point drops it. */
static int add_entry_point(const struct spec *spec, const struct image *image, struct strv *command,
                           struct error *err) {
    if (spec->source.bin != NULL) {
        strv_add(command, spec->source.bin);
        return 0;
    }
    jtree_read_strings(jtree_get(config_of(image), "Entrypoint"), command);
    if (spec->args.len == 0)
        add_usual_command(image, command);
    if (command->len > 0 || (spec->args.len > 0 && spec->args.items[0][0] != '-'))
        return 0;
    return error_set(err, "%s has no entry point; name its program with --bin", spec->source.text);
}

int image_metadata_command(const struct spec *spec, const struct image *image, struct strv *command,
                           const char **folder, struct error *err) {
    if (spec->source.kind == SOURCE_DIR)
        return dir_source_command(spec, command, folder, err);
    AUTO_JTREE cJSON *metadata = read_metadata(&spec->source, image);
    bool has_programs = jtree_get(metadata, "programs") != NULL;
    const char *own_folder = jtree_text(config_of(image), "WorkingDir");
    *folder = NULL;
    if (spec->source.kind != SOURCE_BUILTIN && !has_programs && !spec->is_command)
        *folder = own_folder[0] != '\0' ? own_folder : "/";
    strv_add_all(command, &spec->command);
    if (spec->command.len == 0) {
        int result = has_programs ? add_program(&spec->source, metadata, command, err)
                                  : add_entry_point(spec, image, command, err);
        if (result < 0)
            return -1;
    }
    strv_add_all(command, &spec->args);
    return 0;
}

char *image_metadata_base(const struct source *source, const struct image *image) {
    AUTO_JTREE cJSON *metadata = read_metadata(source, image);
    return text_copy(span_of(jtree_text(metadata, "base")));
}

void image_metadata_read_skipped(const struct source *source, const struct image *image,
                                 struct strv *names) {
    AUTO_JTREE cJSON *metadata = read_metadata(source, image);
    jtree_read_strings(jtree_get(metadata, "skipped"), names);
}

cJSON *image_metadata_pin(const struct source *source, const struct image *image) {
    AUTO_JTREE cJSON *metadata = read_metadata(source, image);
    cJSON *pin = cJSON_DetachItemFromObjectCaseSensitive(metadata, "pin");
    if (pin == NULL)
        pin = cJSON_CreateObject();
    if (source->kind == SOURCE_BUILTIN)
        cJSON_AddStringToObject(pin, "version", MCP_BOX_VERSION);
    if (source->kind == SOURCE_IMAGE && pulled_source_digest(source, image) != NULL)
        cJSON_AddStringToObject(pin, "digest", pulled_source_digest(source, image));
    return pin;
}

void image_metadata_put_version(const struct source *source, const struct image *image,
                                struct buf *out) {
    AUTO_JTREE cJSON *pin = image_metadata_pin(source, image);
    cJSON_DeleteItemFromObjectCaseSensitive(pin, PIN_CHOICES);
    const cJSON *first = cJSON_GetArrayItem(pin, 0);
    if (cJSON_IsString(first) && first->string != NULL)
        buf_printf(out, "%s %s", first->string, first->valuestring);
    else
        buf_add_str(out, "a local image");
}

static int require_digest(const struct engine *engine, const struct source *source,
                          struct image *image, struct error *err) {
    struct error cause;
    int result = pulled_source_confirm(engine, source, image, &cause);
    if (result == -1)
        return error_copy(err, &cause);
    if (result == IMAGE_UNAVAILABLE)
        return error_set(err,
                         "%s has no digest to pin, as its registry does not confirm having it "
                         "(%.500s); if you built it, push it first",
                         source->text, cause.text);
    if (pulled_source_digest(source, image) == NULL)
        return error_set(
            err, "%s has no digest to pin; push it to its registry, then lock with --update",
            source->text);
    return 0;
}

cJSON *image_metadata_full_pin(const struct engine *engine, const struct source *source,
                               struct image *image, struct error *err) {
    if (source->kind == SOURCE_IMAGE && require_digest(engine, source, image, err) < 0)
        return NULL;
    AUTO_JTREE cJSON *metadata = read_metadata(source, image);
    if (!jtree_flag(metadata, "has_packages"))
        return image_metadata_pin(source, image);
    AUTO_JTREE cJSON *manifest = image_read_manifest(engine, image->id, err);
    if (manifest == NULL)
        return NULL;
    cJSON *pin = image_metadata_pin(source, image);
    cJSON *packages = cJSON_DetachItemFromObjectCaseSensitive(manifest, "packages");
    if (cJSON_IsObject(packages) && cJSON_AddItemToObject(pin, "packages", packages))
        return pin;
    error_format(err, "the image of %s does not list its packages", source->text);
    cJSON_Delete(packages);
    cJSON_Delete(pin);
    return NULL;
}
