version: 1
policies:
  trusted:
    description: Docker's unfiltered network, no protected paths and no resource limits
    limits: { memory: unlimited, cpus: unlimited, pids: unlimited }
    protect: false
    network: bridge
