/* What a pod tries to reach, to learn whether its NetworkPolicy is enforced. Pure. */
#pragma once

#include <netinet/in.h>

#include "base/span.h"

struct policy_target {
    char name[INET6_ADDRSTRLEN + sizeof "[]:65535"];
    union {
        struct sockaddr any;
        struct sockaddr_in ipv4;
        struct sockaddr_in6 ipv6;
    } address;
    socklen_t address_len;
};

/* Takes IPV4:PORT or [IPV6]:PORT. An address that cannot lie outside the pod is refused too, as
 * trying it would show nothing. */
bool policy_target_parse(struct span text, struct policy_target *target);

enum policy_outcome {
    POLICY_UNTRIED,  /* nothing could be sent */
    POLICY_BLOCKED,  /* silence, or a refusal from something on the way */
    POLICY_ANSWERED, /* the target itself accepted, or reset the connection */
};

/* What an attempt's end shows. `cause` is 0 or its errno, which is EINPROGRESS after silence. */
enum policy_outcome policy_outcome_of(int cause, bool has_icmp_error);
