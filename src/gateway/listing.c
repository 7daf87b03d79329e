#include "gateway/listing.h"

#include "base/json_build.h"
#include "gateway/names.h"
#include "mcp/message.h"

#define LISTING_MAX_BYTES (16 * MIB) /* of one member; it is held twice while it is renewed */
#define ITEM_MAX_BYTES MIB
#define ITEMS_MAX 20000
#define TEMPLATES_MAX 256 /* each is tried against every URI */
#define TEMPLATE_MAX_BYTES 512
#define GROWTH_ITEMS 64

#define RESOURCES_CHANGED                                                                          \
    "resources", "notifications/resources/list_changed", "resourcesListChanged"

const struct list_type list_types[LIST_KINDS] = {
    [LIST_TOOLS] = {"tools/list", "tools", NULL, "tools", "notifications/tools/list_changed",
                    "toolsListChanged", ITEMS_MAX},
    [LIST_PROMPTS] = {"prompts/list", "prompts", NULL, "prompts",
                      "notifications/prompts/list_changed", "promptsListChanged", ITEMS_MAX},
    [LIST_RESOURCES] = {"resources/list", "resources", "uri", RESOURCES_CHANGED, ITEMS_MAX},
    [LIST_TEMPLATES] = {"resources/templates/list", "resourceTemplates", "uriTemplate",
                        RESOURCES_CHANGED, TEMPLATES_MAX},
};

/* What strict clients demand of a value. A list of these ends with one that has no name. */
struct item_shape {
    const char *name;
    enum json_type type;
    bool is_required;
    const struct item_shape *fields; /* of an object */
    const struct item_shape *each;   /* of an array's items, or of all an object's values */
    const char *const *choices;      /* of a string */
};

static const struct item_shape any_string = {.type = JSON_STRING};
static const struct item_shape any_object = {.type = JSON_OBJECT};
static const struct item_shape role = {.type = JSON_STRING, .choices = KEYS("user", "assistant")};

static const struct item_shape icon_fields[] = {
    {"src", JSON_STRING, .is_required = true},
    {"mimeType", .type = JSON_STRING},
    {"sizes", JSON_ARRAY, .each = &any_string},
    {"theme", JSON_STRING, .choices = KEYS("light", "dark")},
    {0},
};
static const struct item_shape icon = {.type = JSON_OBJECT, .fields = icon_fields};

static const struct item_shape argument_fields[] = {
    {"name", JSON_STRING, .is_required = true},
    {"description", .type = JSON_STRING},
    {"required", .type = JSON_BOOL},
    {0},
};
static const struct item_shape argument = {.type = JSON_OBJECT, .fields = argument_fields};

static const struct item_shape annotation_fields[] = {
    {"title", .type = JSON_STRING},
    {"readOnlyHint", .type = JSON_BOOL},
    {"destructiveHint", .type = JSON_BOOL},
    {"idempotentHint", .type = JSON_BOOL},
    {"openWorldHint", .type = JSON_BOOL},
    {"audience", JSON_ARRAY, .each = &role},
    {"priority", .type = JSON_NUMBER},
    {"lastModified", .type = JSON_STRING},
    {0},
};

static const struct item_shape execution_fields[] = {
    {"taskSupport", JSON_STRING, .choices = KEYS("forbidden", "optional", "required")},
    {0},
};

static const struct item_shape input_fields[] = {
    {"type", JSON_STRING, .is_required = true, .choices = KEYS("object")},
    {"properties", JSON_OBJECT, .each = &any_object},
    {"required", JSON_ARRAY, .each = &any_string},
    {0},
};

static const struct item_shape output_fields[] = {
    {"properties", JSON_OBJECT, .each = &any_object},
    {"required", JSON_ARRAY, .each = &any_string},
    {0},
};

static const struct item_shape item_fields[] = {
    {"title", .type = JSON_STRING},
    {"description", .type = JSON_STRING},
    {"mimeType", .type = JSON_STRING},
    {"size", .type = JSON_NUMBER},
    {"icons", JSON_ARRAY, .each = &icon},
    {"arguments", JSON_ARRAY, .each = &argument},
    {"annotations", JSON_OBJECT, .fields = annotation_fields},
    {"execution", JSON_OBJECT, .fields = execution_fields},
    {"inputSchema", JSON_OBJECT, .fields = input_fields},
    {"outputSchema", JSON_OBJECT, .fields = output_fields},
    {"_meta", .type = JSON_OBJECT},
    {0},
};

static bool has_shape(struct span value, const struct item_shape *shape);

/* The first field that is missing or wrong, or NULL. Of a repeated key a client may take either
 * value, so all are looked at. */
static const char *find_misfit(struct span object, const struct item_shape *fields) {
    struct span key;
    struct span value;
    for (struct json_cursor at = json_members(object); json_next_member(&at, &key, &value);)
        for (const struct item_shape *field = fields; field->name != NULL; field++)
            if (json_string_is(key, field->name) && !has_shape(value, field))
                return field->name;
    for (; fields->name != NULL; fields++)
        if (fields->is_required && json_get(object, fields->name).ptr == NULL)
            return fields->name;
    return NULL;
}

static bool has_shape(struct span value, const struct item_shape *shape) {
    if (json_type(value) != shape->type)
        return false;
    if (shape->choices != NULL)
        return json_build_key_is_among(value, shape->choices);
    if (shape->fields != NULL)
        return find_misfit(value, shape->fields) == NULL;
    struct span key;
    struct span part;
    bool is_array = shape->type == JSON_ARRAY;
    struct json_cursor at = is_array ? json_items(value) : json_members(value);
    while (shape->each != NULL &&
           (is_array ? json_next_item(&at, &part) : json_next_member(&at, &key, &part)))
        if (!has_shape(part, shape->each))
            return false;
    return true;
}

static int check_shape(enum list_kind kind, struct span json, struct error *err) {
    if (json.len > ITEM_MAX_BYTES)
        return error_set(err, "it is over %zu KiB", ITEM_MAX_BYTES / KIB);
    if (kind == LIST_TOOLS && json_get(json, "inputSchema").ptr == NULL)
        return error_set(err, "it has no inputSchema");
    const char *misfit = find_misfit(json, item_fields);
    return misfit != NULL ? error_set(err, "its %s is not as the protocol has it", misfit) : 0;
}

static int make_key(enum list_kind kind, const char *server, size_t name_limit, struct span json,
                    struct buf *key, struct error *err) {
    const char *const names[] = {"name", list_types[kind].uri};
    struct span values[COUNT_OF(names)];
    char name[MESSAGE_NAME_MAX_BYTES + 1];
    if (message_pick(json, names, values, names[1] != NULL ? 2 : 1, err) < 0)
        return -1;
    if (names[1] != NULL) {
        size_t max_bytes = kind == LIST_TEMPLATES ? TEMPLATE_MAX_BYTES : NAMES_URI_MAX_BYTES;
        bool is_uri = json_string(values[1], key) && key->len <= max_bytes &&
                      strlen(buf_str(key)) == key->len;
        if (!is_uri || json_type(values[0]) != JSON_STRING)
            return error_set(err, "it needs a name, and a %s of at most %zu bytes", names[1],
                             max_bytes);
        return check_shape(kind, json, err) < 0 ? error_wrap(err, "%.200s", buf_str(key)) : 0;
    }
    if (!message_read_name(values[0], name))
        return error_set(err, "it has no usable name");
    char exposed[NAMES_MAX_BYTES + 1];
    exposed_name(server, span_of(name), name_limit, exposed);
    buf_add_str(key, exposed);
    return check_shape(kind, json, err) < 0 ? error_wrap(err, "%s", name) : 0;
}

int listing_add(struct listing *listing, enum list_kind kind, const char *server, size_t name_limit,
                struct span json, struct error *err) {
    AUTO_BUF struct buf storage = {0};
    if (make_key(kind, server, name_limit, json, &storage, err) < 0)
        return 1;
    if (listing->len == list_types[kind].max_items || json.len > LISTING_MAX_BYTES - listing->bytes)
        return error_set(err, "the limit is %zu items and %zu MiB", list_types[kind].max_items,
                         LISTING_MAX_BYTES / MIB);
    if (listing->len % GROWTH_ITEMS == 0) {
        struct listed_item *items =
            realloc(listing->items, (listing->len + GROWTH_ITEMS) * sizeof *items);
        if (items == NULL)
            return error_no_memory(err);
        listing->items = items;
    }
    buf_add_char(&storage, '\0');
    size_t json_at = storage.len;
    buf_add_span(&storage, json);
    char *key = buf_take(&storage);
    if (key == NULL)
        return error_no_memory(err);
    listing->items[listing->len++] =
        (struct listed_item){.key = key, .json = {key + json_at, json.len}};
    listing->bytes += json.len;
    return 0;
}

static int by_key_then_place(const void *a, const void *b) {
    const struct listed_item *left = *(struct listed_item *const *)a;
    const struct listed_item *right = *(struct listed_item *const *)b;
    int order = strcmp(left->key, right->key);
    return order != 0 ? order : (left > right) - (left < right);
}

int listing_index(struct listing *listing, struct error *err) {
    if ((listing->by_key = calloc(listing->len + 1, sizeof(struct listed_item *))) == NULL)
        return error_no_memory(err);
    for (size_t i = 0; i < listing->len; i++)
        listing->by_key[i] = &listing->items[i];
    qsort(listing->by_key, listing->len, sizeof(struct listed_item *), by_key_then_place);
    for (size_t i = 1; i < listing->len; i++)
        listing->by_key[i]->is_repeat =
            strcmp(listing->by_key[i]->key, listing->by_key[i - 1]->key) == 0;
    return 0;
}

static int against_key(const void *key, const void *slot) {
    const struct listed_item *item = *(struct listed_item *const *)slot;
    int order = strcmp(key, item->key);
    return order == 0 && item->is_repeat ? -1 : order;
}

const struct listed_item *listing_find(const struct listing *listing, const char *key) {
    if (listing->len == 0)
        return NULL;
    struct listed_item **slot =
        bsearch(key, listing->by_key, listing->len, sizeof(struct listed_item *), against_key);
    return slot != NULL ? *slot : NULL;
}

bool listing_equals(const struct listing *a, const struct listing *b) {
    for (size_t i = 0; a->len == b->len && i < a->len; i++)
        if (!span_equals(a->items[i].json, b->items[i].json))
            return false;
    return a->len == b->len;
}

void listing_free(struct listing *listing) {
    for (size_t i = 0; i < listing->len; i++)
        free(listing->items[i].key);
    free(listing->items);
    free(listing->by_key);
    *listing = (struct listing){0};
}
