/* Turns one direction of a connection into HTTP/1.1 messages. It does no I/O, holds only one head
 * in memory, and hands out a body piece by piece, with any chunking taken off.
 *
 *     struct span piece;
 *     for (enum http_event event; (event = http_parse(&parser, &input, &piece)) != HTTP_MORE;)
 *         ...   // and leave the loop at HTTP_FAULT
 */
#pragma once

#include "base/buf.h"
#include "http/head.h"

#define HTTP_HEAD_MAX_BYTES (64 * KIB)

enum http_event {
    HTTP_MORE,  /* the input is used up */
    HTTP_HEAD,  /* `head` is filled in, and holds until the call after HTTP_END */
    HTTP_BODY,  /* a piece of the body, which lies in the input and is not empty */
    HTTP_END,   /* the message is whole. Every one gets this, also without a body, and a 1xx too */
    HTTP_FAULT, /* see `fault`. Every later call says the same, so close the connection */
};

enum http_state {
    HTTP_AT_START,
    HTTP_IN_HEAD,
    HTTP_IN_BODY,
    HTTP_IN_CHUNK_SIZE,
    HTTP_AFTER_CHUNK,
    HTTP_IN_TRAILERS,
    HTTP_AT_END,
    HTTP_BROKEN,
};

/* {0} is a parser of requests. */
struct http_parser {
    /* The owner may set these, also between two messages. */
    enum http_kind kind;
    size_t max_head_bytes; /* also of a body's trailers; 0 for HTTP_HEAD_MAX_BYTES */

    /* The owner reads these. */
    struct http_head head;
    struct http_fault fault;

    enum http_state state;
    struct buf head_text; /* wiped after use, as it may hold credentials */
    struct buf line;      /* a chunk's size, or a trailer */
    uint64_t bytes_left;  /* of the body or the chunk */
    size_t trailer_bytes;
};

#define AUTO_HTTP_PARSER AUTO(http_parser_free)

/* Takes bytes off `input` up to the next event. It never takes any past the end of a message, so
 * after the HTTP_END of an upgrade the rest of the input is the new protocol's. Chunk extensions
 * and trailers are checked and dropped. The owner bounds a body's size. */
enum http_event http_parse(struct http_parser *parser, struct span *input, struct span *piece);

/* Says that the stream has ended, after http_parse gave HTTP_MORE. Returns HTTP_END if that ends a
 * body, HTTP_MORE if no message had begun, and HTTP_FAULT if one was cut short. */
enum http_event http_parse_close(struct http_parser *parser);

/* Whether a message has begun and has not had its HTTP_END. */
bool http_parser_is_in_message(const struct http_parser *parser);

/* The parser keeps its settings, and can start on another stream. */
void http_parser_free(struct http_parser *parser);
