#include "lazy/transcript.h"

#include "mcp/own_error.h"

struct open_entry {
    struct cache_key key;
    bool fills_cache;
};

static bool is_same(const struct digest *a, const struct digest *b) {
    return strcmp(a->hex, b->hex) == 0;
}

static struct transcript_entry *find(struct transcript *transcript, const struct cache_key *key) {
    for (size_t i = 0; i < transcript->len; i++)
        if (is_same(&transcript->entries[i].key.digest, &key->digest))
            return &transcript->entries[i];
    return NULL;
}

/* NULL if there is no room. */
static struct transcript_entry *append(struct transcript *transcript, const struct cache_key *key,
                                       const struct mcp_message *message) {
    if (transcript->len == TRANSCRIPT_MAX || message->line.len > CACHE_REQUEST_MAX_BYTES)
        return NULL;
    struct transcript_entry *entry = &transcript->entries[transcript->len++];
    *entry = (struct transcript_entry){.message = mcp_message_copy(message), .key = *key};
    return entry;
}

static void drop(struct transcript *transcript, struct transcript_entry *entry) {
    free(entry->message);
    transcript->len--;
    memmove(entry, entry + 1,
            (size_t)(transcript->entries + transcript->len - entry) * sizeof *entry);
}

static void set_answer(struct transcript_entry *entry, struct answer answer) {
    entry->answer = sha256_of(answer.value);
    entry->revision = (struct digest){0};
    if (cache_key_is_opening(&entry->key) && !answer.is_error)
        entry->revision = sha256_of(json_get(answer.value, "protocolVersion"));
}

/* Keeps an answer if it is a lasting one, and otherwise drops the one that was kept. */
static void update_cache(struct transcript *transcript, struct transcript_entry *entry,
                         struct answer answer) {
    const struct cache_ops *cache = transcript->cache;
    entry->was_cached = answer_is_lasting(&entry->key, answer);
    if (entry->was_cached)
        cache->put(cache->context, &entry->key, answer);
    else
        cache->drop(cache->context, &entry->key);
}

bool transcript_add_initialized(struct transcript *transcript,
                                const struct mcp_message *notification) {
    static const struct cache_key key = {.method = MCP_INITIALIZED};
    return find(transcript, &key) != NULL || append(transcript, &key, notification) != NULL;
}

/* A request that is repeated is kept once, except for a log level, where the order counts. */
bool transcript_add_cached(struct transcript *transcript, const struct mcp_message *request,
                           struct buf *storage, struct answer *answer) {
    struct cache_key key;
    if (!cache_key_of(request, &transcript->handshake, &key))
        return false;
    if (!transcript->cache->get(transcript->cache->context, &key, storage, answer))
        return false;
    struct transcript_entry *entry =
        key.method != MCP_SET_LOG_LEVEL ? find(transcript, &key) : NULL;
    if (entry != NULL) {
        struct digest now = sha256_of(answer->value);
        return is_same(&entry->answer, &now); /* another run may have changed the cache */
    }
    if ((entry = append(transcript, &key, request)) == NULL)
        return false;
    entry->came_from_cache = true;
    set_answer(entry, *answer);
    if (key.method == MCP_INITIALIZE)
        transcript->handshake = key.digest;
    return true;
}

static void add_open(struct transcript *transcript, const struct mcp_message *request,
                     struct open_entry noted) {
    if (find(transcript, &noted.key) == NULL && append(transcript, &noted.key, request) == NULL)
        return;
    struct mcp_open_request *open =
        mcp_pending_add(&transcript->open, request->id, request->method, sizeof noted, NULL);
    if (open != NULL)
        *(struct open_entry *)open->data = noted;
}

static void drop_log_levels(struct transcript *transcript) {
    for (size_t i = transcript->len; i-- > 0;)
        if (transcript->entries[i].key.method == MCP_SET_LOG_LEVEL)
            drop(transcript, &transcript->entries[i]);
}

static void hear_cacheable(struct transcript *transcript, const struct mcp_message *request,
                           const struct cache_key *key) {
    transcript->has_stopped_caching |= ++transcript->requests_cached > TRANSCRIPT_MAX;
    if (key->method == MCP_SET_LOG_LEVEL)
        drop_log_levels(transcript);
    if (key->method == MCP_INITIALIZE && !transcript->has_stopped_caching)
        transcript->handshake = key->digest;
    add_open(transcript, request,
             (struct open_entry){.key = *key, .fills_cache = !transcript->has_stopped_caching});
}

static void hear_subscription(struct transcript *transcript, const struct mcp_message *request) {
    AUTO_BUF struct buf name = {0};
    buf_add_str(&name, "subscription to "); /* no URI can then pass for another key's text */
    json_string(json_get(request->params, "uri"), &name);
    struct cache_key key = {.method = MCP_SUBSCRIBE, .digest = sha256_of(buf_view(&name))};
    struct transcript_entry *entry = find(transcript, &key);
    if (request->method == MCP_SUBSCRIBE)
        add_open(transcript, request, (struct open_entry){.key = key});
    else if (entry != NULL)
        drop(transcript, entry);
}

static void hear_request(struct transcript *transcript, const struct mcp_message *request) {
    struct cache_key key;
    if (cache_key_of(request, &transcript->handshake, &key)) {
        hear_cacheable(transcript, request, &key);
        return;
    }
    transcript->has_stopped_caching |= request->method != MCP_PING && request->method != MCP_LISTEN;
    if (request->method == MCP_SUBSCRIBE || request->method == MCP_UNSUBSCRIBE)
        hear_subscription(transcript, request);
}

void transcript_hear_client(struct transcript *transcript, const struct mcp_message *message) {
    struct span id = mcp_cancelled_id(message);
    /* Once an id has been used twice, there is no telling which request an answer is for. */
    if (id.ptr != NULL || mcp_awaits_answer(message, &id))
        free(mcp_pending_take(&transcript->open, id));
    if (message->kind == MCP_REQUEST)
        hear_request(transcript, message);
    else if (message->kind == MCP_NOTIFICATION && message->method == MCP_INITIALIZED)
        (void)transcript_add_initialized(transcript, message);
}

/* A list that has changed may not start out so next time. Only what this run has cached is dropped:
 * many servers announce a change each time that they start, and two clients would otherwise keep
 * dropping each other's answers. */
static void hear_notification(struct transcript *transcript, enum mcp_method method) {
    for (size_t i = 0; i < transcript->len; i++) {
        struct transcript_entry *entry = &transcript->entries[i];
        enum mcp_list list;
        if (!entry->was_cached || !mcp_list_of(entry->key.method, &list) ||
            mcp_lists[list].changed != method)
            continue;
        transcript->cache->drop(transcript->cache->context, &entry->key);
        entry->was_cached = false;
    }
}

/* A request that mcp-box itself has refused or failed stays unanswered, and is not replayed. */
static void hear_response(struct transcript *transcript, const struct mcp_message *response) {
    AUTO_FREE struct mcp_open_request *open = mcp_pending_take(&transcript->open, response->id);
    if (open == NULL)
        return;
    const struct open_entry *noted = open->data;
    struct transcript_entry *entry = find(transcript, &noted->key);
    if (entry == NULL)
        return;
    if (!mcp_error_is_own(response->error))
        set_answer(entry, answer_of(response));
    if (noted->fills_cache)
        update_cache(transcript, entry, answer_of(response));
}

void transcript_hear_server(struct transcript *transcript, const struct mcp_message *message) {
    if (message->kind == MCP_NOTIFICATION)
        hear_notification(transcript, message->method);
    else if (message->kind == MCP_RESPONSE)
        hear_response(transcript, message);
}

void transcript_renew(struct transcript *transcript, struct transcript_entry *entry,
                      struct answer answer) {
    set_answer(entry, answer);
    if (entry->came_from_cache)
        update_cache(transcript, entry, answer);
}

void transcript_drop_unanswered(struct transcript *transcript) {
    mcp_pending_free(&transcript->open);
    for (size_t i = transcript->len; i-- > 0;) {
        struct transcript_entry *entry = &transcript->entries[i];
        if (entry->message->kind == MCP_REQUEST && entry->answer.hex[0] == '\0')
            drop(transcript, entry);
    }
}

void transcript_free(struct transcript *transcript) {
    mcp_pending_free(&transcript->open);
    while (transcript->len > 0)
        free(transcript->entries[--transcript->len].message);
}
