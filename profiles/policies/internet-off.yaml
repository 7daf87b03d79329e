version: 1
policies:
  internet-off:
    description: No network
    offline: true
