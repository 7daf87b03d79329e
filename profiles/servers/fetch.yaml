version: 1
servers:
  fetch:
    description: Fetches a web page as Markdown
    command: [mcp-box-fetch]
    network: public
    trial: { tool: fetch, arguments: '{"url": "https://example.com/"}' }
