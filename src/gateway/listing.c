#include "gateway/listing.h"

#include "base/json_build.h"
#include "gateway/names.h"
#include "mcp/strict.h"

#define LISTING_MAX_BYTES (16 * MIB) /* of one server; it is held twice while it is renewed */
#define ITEM_MAX_BYTES MIB
#define ITEMS_MAX 20000
#define TEMPLATES_MAX 256 /* each is tried against every URI */
#define TEMPLATE_MAX_BYTES 512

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

static int check_shape(enum mcp_list list, struct span json, struct error *err) {
    if (json.len > ITEM_MAX_BYTES)
        return error_set(err, "it is over %zu KiB", ITEM_MAX_BYTES / KIB);
    if (list == MCP_LIST_TOOLS && json_get(json, "inputSchema").ptr == NULL)
        return error_set(err, "it has no inputSchema");
    const char *misfit = find_misfit(json, item_fields);
    return misfit != NULL ? error_set(err, "its %s is not as the protocol has it", misfit) : 0;
}

/* Checks a tool or a prompt, and appends its exposed name. */
static int read_by_name(enum mcp_list list, const char *server, size_t name_limit, struct span json,
                        struct buf *key, struct error *err) {
    struct span value;
    char name[MCP_NAME_MAX_BYTES + 1];
    char exposed[NAMES_MAX_BYTES + 1];
    if (mcp_pick(json, KEYS("name"), &value, 1, err) < 0)
        return -1;
    if (!mcp_read_name(value, name))
        return error_set(err, "it has no usable name");
    exposed_name(server, span_of(name), name_limit, exposed);
    buf_add_str(key, exposed);
    return check_shape(list, json, err) < 0 ? error_wrap(err, "%s", name) : 0;
}

/* Checks a resource or a template, and appends its URI. */
static int read_by_uri(enum mcp_list list, struct span json, struct buf *key, struct error *err) {
    size_t max_bytes = list == MCP_LIST_TEMPLATES ? TEMPLATE_MAX_BYTES : NAMES_URI_MAX_BYTES;
    struct span values[2];
    if (mcp_pick(json, KEYS("name", mcp_lists[list].uri), values, COUNT_OF(values), err) < 0)
        return -1;
    bool is_string = json_string(values[1], key);
    bool is_uri = is_string && key->len <= max_bytes && strlen(buf_str(key)) == key->len;
    if (!is_uri || json_type(values[0]) != JSON_STRING)
        return error_set(err, "it needs a name, and a %s of at most %zu bytes", mcp_lists[list].uri,
                         max_bytes);
    return check_shape(list, json, err) < 0 ? error_wrap(err, "%.200s", buf_str(key)) : 0;
}

enum listing_outcome listing_add(struct listing *listing, enum mcp_list list, const char *server,
                                 size_t name_limit, struct span json, struct error *err) {
    AUTO_BUF struct buf storage = {0}; /* the key, a NUL, and the JSON */
    size_t max_items = list == MCP_LIST_TEMPLATES ? TEMPLATES_MAX : ITEMS_MAX;
    int result = mcp_lists[list].uri != NULL
                     ? read_by_uri(list, json, &storage, err)
                     : read_by_name(list, server, name_limit, json, &storage, err);
    if (result < 0)
        return LISTING_MALFORMED;
    if (listing->len == max_items || json.len > LISTING_MAX_BYTES - listing->bytes) {
        error_format(err, "the limit is %zu items and %zu MiB", max_items, LISTING_MAX_BYTES / MIB);
        return LISTING_FULL;
    }
    buf_add_char(&storage, '\0');
    size_t json_at = storage.len;
    buf_add_span(&storage, json);
    char *key = buf_take(&storage);
    *ARRAY_ADD(listing->items, listing->len) =
        (struct listed_item){.key = key, .json = {key + json_at, json.len}};
    listing->bytes += json.len;
    return LISTING_ADDED;
}

static int by_key_then_place(const void *a, const void *b) {
    const struct listed_item *left = *(struct listed_item *const *)a;
    const struct listed_item *right = *(struct listed_item *const *)b;
    int order = strcmp(left->key, right->key);
    return order != 0 ? order : (left > right) - (left < right);
}

void listing_index(struct listing *listing) {
    listing->by_key = memory_alloc(listing->len, sizeof(struct listed_item *));
    for (size_t i = 0; i < listing->len; i++)
        listing->by_key[i] = &listing->items[i];
    qsort(listing->by_key, listing->len, sizeof(struct listed_item *), by_key_then_place);
    for (size_t i = 1; i < listing->len; i++)
        listing->by_key[i]->is_repeat =
            strcmp(listing->by_key[i]->key, listing->by_key[i - 1]->key) == 0;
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
