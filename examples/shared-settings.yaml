# yaml-language-server: $schema=../schema/mcp-box.schema.json
#
# Two ways to say a thing once: a policy, and an anchor.
version: 1
policies:
  small:
    description: A quarter of a gigabyte, and no network
    limits: { memory: 256m, cpus: 0.5 }
    offline: true
x-database: &database
  from: sqlite
  args: [--db, /workspace/app.db]
  policy: small
servers:
  scratch:
    <<: *database
    workspace: data/scratch
  reports:
    <<: *database
    workspace: data/reports
    policy: [small, readonly]
