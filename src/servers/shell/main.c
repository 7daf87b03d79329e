#include <stdio.h>

#include "servers/shell/shell.h"

int main(int argc, char **argv) {
    if (argc > 1) {
        fprintf(stderr, "mcp-box-shell: unknown argument '%s'; this server takes none\n", argv[1]);
        return 2;
    }
    struct builtin_server server = shell_server();
    builtin_main(&server);
}
