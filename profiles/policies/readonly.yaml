version: 1
policies:
  readonly:
    description: Every mount is read-only, and the built-ins' writing tools are hidden
    read_only: true
