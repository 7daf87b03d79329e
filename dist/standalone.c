/* Linked only into the self-contained Linux binary, where no shared library may be loaded. */
#include <git2/common.h>
#include <nss.h>
#include <stddef.h>
#include <stdint.h>

/* A static glibc would load whatever modules nsswitch.conf names, which are built for the host's
 * glibc and crash ours. These two sources are built in. */
__attribute__((constructor)) static void use_only_built_in_name_services(void) {
    static const char *const tables[] = {"passwd", "group", "initgroups", "services", "protocols"};
    __nss_configure_lookup("hosts", "files dns");
    for (size_t i = 0; i < sizeof tables / sizeof tables[0]; i++)
        __nss_configure_lookup(tables[i], "files");
}

/* The distribution's libgit2 can use SSH and Kerberos. We leave both out: SSH would bring in 3 MiB
 * of OpenSSL, and Kerberos has no static library. These are the calls by which libgit2 enters the
 * two, answering "not available"; scripts/dist-libraries points the calls that lie behind them at
 * abort. */
#define GSS_S_UNAVAILABLE (UINT32_C(16) << 16)

int dist_git_features(void);
int dist_succeed(void);
void *dist_no_session(void);
uint32_t dist_no_mechanism(void);

int dist_git_features(void) {
    return GIT_FEATURE_THREADS | GIT_FEATURE_HTTPS;
}

int dist_succeed(void) {
    return 0;
}

void *dist_no_session(void) {
    return NULL;
}

uint32_t dist_no_mechanism(void) {
    return GSS_S_UNAVAILABLE;
}
