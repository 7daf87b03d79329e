#include "clients/smoke_test.h"

#include "base/text.h"
#include "box_client/box_client.h"
#include "image/get.h"
#include "image/metadata.h"
#include "image/pulled_source.h"

#define SMOKE_TEST_LIMIT_S 90 /* the image is there by then, and no client waits this long */

/* Options such as --package choose the image too. */
static int take_image_options(struct conversion *conversion, struct error *err) {
    AUTO_SPECSET struct specset specset = {0};
    struct server_origin origin;
    struct source whole = {0};
    if (specset_load(&specset, err) < 0)
        return -1;
    if (resolve_source(&specset, conversion->source.text, &conversion->overrides.flags, &origin,
                       &whole, err) < 0)
        return -1;
    source_free(&conversion->source);
    conversion->source = whole;
    return 0;
}

int smoke_test_pin(const struct engine *engine, struct conversion *conversion, struct error *err) {
    struct source *source = &conversion->source;
    AUTO_IMAGE struct image image = {0};
    if (source->kind == SOURCE_REMOTE)
        return 0;
    if (take_image_options(conversion, err) < 0)
        return -1;
    if (image_get(engine, source, REFRESH_NEVER, &image, err) < 0)
        return -1;
    /* An image that its registry does not confirm stays unpinned. */
    if (pulled_source_confirm(engine, source, &image, err) == -1)
        return -1;
    AUTO_JTREE cJSON *pin = image_metadata_pin(source, &image);
    const char *exact = jtree_text(pin, source->kind == SOURCE_IMAGE ? "digest" : "version");
    if (exact[0] == '\0' || source_is_tarball(source))
        return 0; /* a tarball, and an image that was built here, are in no registry */
    size_t kept = source->kind == SOURCE_IMAGE ? strcspn(source->version, "@")
                  : source->version[0] == '['  ? strcspn(source->version, "]") + 1
                                               : 0;
    AUTO_FREE char *text =
        text_format("%s:%s%.*s%s%s", source_kind_name(source->kind), source->package, (int)kept,
                    source->version, source->kind == SOURCE_PYPI ? "==" : "@", exact);
    return source_parse(text, "/", source, err) < 0 ? -1 : image_keep(engine, source, &image, err);
}

/* NULL unless the entry itself has it. */
static const char *value_of(const struct conversion *conversion, const char *name) {
    for (size_t i = 0; i < conversion->variables.len; i++) {
        const char *variable = conversion->variables.items[i];
        if (span_starts(span_of(variable), name) && variable[strlen(name)] == '=')
            return variable + strlen(name) + 1;
    }
    return NULL;
}

/* The entry may come from a cloned repository, so its variables get into the box without ever
 * being set, under their own names, in a process on the host. */
static int add_flag(const struct conversion *conversion, const struct choice *choice,
                    struct layer *flags, struct strv *variables, struct error *err) {
    const struct option *option = choice->option;
    const char *value = option->shape == SHAPE_MAP ? value_of(conversion, choice->text) : NULL;
    AUTO_BUF struct buf text = {0};
    buf_add_str(&text, choice->text);
    if (value != NULL && strcmp(option->key, "env") == 0) {
        buf_printf(&text, "=%s", value);
    } else if (value != NULL) {
        buf_printf(&text, "=env:MCP_BOX_TRIAL_%zu", variables->len);
        strv_addf(variables, "MCP_BOX_TRIAL_%zu=%s", variables->len, value);
    }
    return layer_add(flags, option, buf_str(&text), choice->origin, NULL, err);
}

int smoke_test_run(const struct conversion *conversion, size_t *tool_count, struct error *err) {
    const struct layer *given = &conversion->overrides.flags;
    AUTO(layer_free) struct layer flags = {0};
    AUTO(texts_wipe) struct strv variables = {0};
    for (size_t i = 0; i < given->len; i++)
        if (add_flag(conversion, &given->items[i], &flags, &variables, err) < 0)
            return -1;
    const struct box_client_server server = {
        .name = conversion->source.text,
        .overrides = &(struct overrides){.flags = flags, .words = conversion->overrides.words},
        .variables = &variables,
    };
    AUTO_BOX_CLIENT struct box_client client = {.limit_s = SMOKE_TEST_LIMIT_S};
    AUTO_BUF struct buf tools = {0};
    int result = box_client_open(&client, &server, err);
    if (result == 0)
        result = box_client_list_tools(&client, &tools, err);
    if (result < 0 && box_client_explained(&client))
        return error_set(err, "it did not list its tools in its box (see above)");
    if (result < 0)
        return error_wrap(err, "it did not list its tools in its box");
    struct span tool;
    *tool_count = 0;
    for (struct json_cursor at = json_items(buf_view(&tools)); json_next_item(&at, &tool);)
        ++*tool_count;
    return 0;
}
