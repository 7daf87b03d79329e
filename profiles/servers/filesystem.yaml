version: 1
servers:
  filesystem:
    description: Reads, searches and edits files (the official Node server)
    command: [mcp-server-filesystem]
    serves_mounts: true
