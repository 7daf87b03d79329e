# yaml-language-server: $schema=../schema/mcp-box.schema.json
#
# Your own servers. Copy it to ~/.config/mcp-box/servers.yaml, then try
#   mcp-box tools notes
version: 1
servers:
  notes:
    from: filesystem
    mounts: ~/Documents # read-only, at its own path
  memory:
    from: npm:@modelcontextprotocol/server-memory
  github:
    from: npm:@modelcontextprotocol/server-github@2025.4.8
    allow_hosts: [api.github.com]
    secrets:
      GITHUB_PERSONAL_ACCESS_TOKEN: cmd:gh auth token
    tools:
      allow: ["get_*", "list_*", "search_*"]
