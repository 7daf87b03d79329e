/* The certificates that the host trusts. The place compiled into a TLS library is that of the
 * system it was built on, so the bundle is looked for at run time. */
#pragma once

#include "base/buf.h"

/* The system's bundle: SSL_CERT_FILE or NIX_SSL_CERT_FILE, else the usual place. NULL if there is
 * none. It lacks what MCP_BOX_CA_BUNDLE adds, which the init gives to a box at each start. */
const char *ca_bundle_find(void);

/* Appends that bundle, if there is one. */
int ca_bundle_read_system(struct buf *pem, struct error *err);

/* Appends the system's certificates and those of MCP_BOX_CA_BUNDLE, for the host's own
 * connections. */
int ca_bundle_read_all(struct buf *pem, struct error *err);

/* Appends the certificates that a build in the engine trusts beside its base's own; often none. */
int ca_bundle_read_for_builds(struct buf *pem, struct error *err);
