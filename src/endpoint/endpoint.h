/* `--http`: Streamable HTTP in front of `run` or `serve`. Each session is a child process that runs
 * that verb on stdio, so every rule applies in it unchanged, and this process holds no server's
 * secret.
 *
 * Each module uses only those on later lines:
 *   endpoint                 starts, ticks and stops the rest
 *   routes                   lets a request in, and picks its session
 *   sessions                 the list, and its limits
 *   legacy, modern           which stream each message goes on, in each era
 *   session                  one child, and the requests that wait for it
 *   reply, post              writing an answer; reading a posted message
 *   callers, hosts, exposure who may call
 *   tokens, certificate      reading and storing a token; following a renewed certificate
 *   options                  the flags */
#pragma once

#include "endpoint/options.h"

/* Listens until a signal comes. `options` have been checked, and `words` are the verb and the
 * arguments of each child. Returns the status to exit with, or -1. */
int endpoint_run(const struct endpoint_options *options, const struct strv *words,
                 struct error *err);
