# yaml-language-server: $schema=../schema/mcp-box.schema.json
#
# Tools for one repository. Copy it there as mcp-box.yaml, then run
#   mcp-box config -f mcp-box.yaml --gateway
# It keeps to its own folder, so it needs no `mcp-box trust`.
version: 1
servers:
  shell:
    workspace: . # .git and this file stay read-only
    limits: { memory: 2g }
  docs:
    from: fetch
    allow_hosts: [docs.python.org, "*.readthedocs.io"]
