version: 1
policies:
  internet-on:
    description: Any public address, on ports 80 and 443
    network: public
