/* Where an address lies, for deciding whether the host itself may connect to it. Pure. */
#pragma once

#include <sys/socket.h>

#include "os/url.h"

/* These are bits. An address that nothing may reach, such as a cloud's metadata service, has none.
 */
enum zone {
    ZONE_FORBIDDEN = 0,
    ZONE_PUBLIC = 1,
    ZONE_PRIVATE = 2,
    ZONE_LOOPBACK = 4,
    ZONE_ANY = ZONE_PUBLIC | ZONE_PRIVATE | ZONE_LOOPBACK,
};

/* With `trusts_fake_ip`, the user has said that a proxy answers for 198.18.0.0/15. */
enum zone zone_of_address(const struct sockaddr *address, bool trusts_fake_ip);
/* The same for an address as text. False if it is none. */
bool zone_of_text(const char *text, bool trusts_fake_ip, enum zone *zone);

/* Checks what a URL's text alone shows: that it is https or on loopback, and that a host which is
 * an address lies in one of `zones`. A name's addresses are checked as they are connected to. */
int zone_check_url(const struct url *url, unsigned zones, struct error *err);
/* The error for a host that lies in `zone`, where it may not. Its kind is ERROR_DENIED. */
int zone_refuse(const char *host, enum zone zone, struct error *err);
