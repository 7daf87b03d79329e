version: 1
policies:
  dev:
    description: Larger limits, an executable /tmp and the public internet
    limits: { memory: 4g, cpus: 8, pids: 4096 }
    exec_tmp: true
    network: public
