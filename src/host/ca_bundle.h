/* The certificates that the host's own TLS connections trust. */
#pragma once

/* Give this to every library that speaks TLS (CURLOPT_CAINFO, GIT_OPT_SET_SSL_CERT_LOCATIONS): the
 * place compiled into a self-contained binary is that of the system it was built on.
 * MCP_BOX_CA_BUNDLE, SSL_CERT_FILE or NIX_SSL_CERT_FILE, else the system's. NULL if there is none.
 */
const char *ca_bundle_find(void);
