version: 1
servers:
  memory:
    from: npm:@modelcontextprotocol/server-memory
    description: A knowledge graph that is kept across runs (the official Node server)
    data: true
    env: { MEMORY_FILE_PATH: /data/memory.jsonl }
    tools:
      writing: ["create_*", "add_*", "delete_*"]
    trial: { tool: search_nodes, arguments: '{"query": "mcp"}' }
