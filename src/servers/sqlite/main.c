#include <getopt.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "servers/sqlite/server.h"

static bool is_folder(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static int usage(const char *problem) {
    fprintf(stderr, "%susage: mcp-box-sqlite [--db FILE | --db-path FILE]\n", problem);
    return 2;
}

int main(int argc, char **argv) {
    static const struct option options[] = {
        {"db", required_argument, NULL, 'd'},
        {"db-path", required_argument, NULL, 'd'},
        {0},
    };
    const char *path = is_folder("/workspace") ? "/workspace/db.sqlite" : "/data/db.sqlite";
    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        if (option != 'd')
            return usage("");
        path = optarg;
    }
    if (optind < argc)
        return usage("mcp-box-sqlite: put --db before the database's path\n");
    if (path[0] == '\0' || strcmp(path, ":memory:") == 0 || is_folder(path))
        return usage("mcp-box-sqlite: --db must name a file; one in /tmp ends with the box\n");

    /* Made absolute, a name cannot be taken for a URI. */
    if (path[0] != '/') {
        AUTO_FREE char *folder = getcwd(NULL, 0);
        path = folder != NULL ? text_format("%s/%s", folder, path) : NULL;
    }
    if (path == NULL) {
        perror("mcp-box-sqlite: cannot find the current folder");
        return 1;
    }
    struct builtin_server server = sql_server(path);
    builtin_main(&server);
}
