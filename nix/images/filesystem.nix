pkgs: pkgs.mcp-server-filesystem
