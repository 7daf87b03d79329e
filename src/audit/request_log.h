/* Records each request that the broker reads. */
#pragma once

#include "audit/recorder.h"
#include "broker/conversation.h"

/* Start with {.recorder = ...}. */
struct request_log {
    struct recorder *recorder;
    size_t written_bytes;
};

/* If it fails, the request must not be sent. */
int request_log_add(struct request_log *log, const struct broker_request *request,
                    struct error *err);
