#include <curl/curl.h>
#include <getopt.h>
#include <stdio.h>

#include "servers/fetch/fetch.h"

static int usage(const char *problem) {
    fprintf(stderr,
            "%susage: mcp-box-fetch [--ignore-robots-txt] [--user-agent TEXT] [--proxy-url URL]\n",
            problem);
    return 2;
}

int main(int argc, char **argv) {
    static const struct option options[] = {
        {"ignore-robots-txt", no_argument, NULL, 'i'},
        {"user-agent", required_argument, NULL, 'u'},
        {"proxy-url", required_argument, NULL, 'p'},
        {0},
    };
    const char *ca_file = getenv("SSL_CERT_FILE");
    struct fetch_settings settings = {
        .user_agent = FETCH_USER_AGENT,
        .ca_file = ca_file != NULL && ca_file[0] != '\0' ? ca_file : NULL,
    };
    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        if (option == 'i')
            settings.ignore_robots = true;
        else if (option == 'u')
            settings.user_agent = optarg;
        else if (option == 'p')
            settings.proxy_url = optarg;
        else
            return usage("");
    }
    if (optind < argc)
        return usage("mcp-box-fetch: this server takes only flags\n");
    if (strpbrk(settings.user_agent, "\r\n") != NULL)
        return usage("mcp-box-fetch: --user-agent must be one line\n");
    if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK) {
        fprintf(stderr, "mcp-box-fetch: cannot start libcurl\n");
        return 1;
    }
    struct builtin_server server = fetch_server(&settings);
    builtin_main(&server);
}
