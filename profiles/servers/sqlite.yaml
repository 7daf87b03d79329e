version: 1
servers:
  sqlite:
    description: Queries and changes a SQLite database
    command: [mcp-box-sqlite]
    data: without-workspace
    tools: { writing: [write_query, create_table] }
    trial: { tool: list_tables }
