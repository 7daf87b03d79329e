version: 1
policies:
  dev:
    description: Larger limits, an executable /tmp, the public internet and checkpoints
    limits: { memory: 4g, cpus: 8, pids: 4096 }
    exec_tmp: true
    network: public
    checkpoint: true
