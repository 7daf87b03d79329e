/* Which addresses a box may be connected to. Pure. */
#pragma once

#include <sys/socket.h>

enum address_class {
    ADDRESS_PUBLIC,
    ADDRESS_PRIVATE,   /* loopback, and ranges used inside organisations: only when asked for */
    ADDRESS_FAKE_IP,   /* 198.18.0.0/15: private, or what a proxy in fake-IP mode gives any name */
    ADDRESS_FORBIDDEN, /* link-local, clouds' metadata services, and all that is not a host */
};

/* An IPv6 address that carries an IPv4 one is judged as that. */
enum address_class address_classify(const struct sockaddr *address);
