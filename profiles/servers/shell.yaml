version: 1
servers:
  shell:
    description: Runs bash commands; has git, curl, jq, rg, fd, sqlite3 and tar
    command: [mcp-box-shell]
    trial: { tool: run_command, arguments: '{"command": "true"}' }
