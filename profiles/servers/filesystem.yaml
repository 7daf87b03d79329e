version: 1
servers:
  filesystem:
    description: Reads, searches and edits files (the official Node server)
    command: [mcp-server-filesystem]
    serves_mounts: true
    tools: { writing: [write_file, edit_file, create_directory, move_file] }
    trial: { tool: list_allowed_directories }
