version: 1
policies:
  hide-secrets:
    description: Files that usually hold keys, such as .env and *.pem, cannot be read
    hide:
      # Variables
      - .env
      - .env.*
      - "*.env"
      - .envrc
      - .dev.vars
      # Private keys
      - "*.pem"
      - "*.key"
      - "*.p12"
      - "*.pfx"
      - "*.jks"
      - id_rsa
      - id_dsa
      - id_ecdsa
      - id_ed25519
      # Logins
      - .npmrc
      - .pypirc
      - .netrc
      - .pgpass
      - .git-credentials
      - .ssh/
      - .aws/
      - .gnupg/
      - kubeconfig
      - credentials.json
      - service-account*.json
      - secrets.json
      - secrets.yaml
      - secrets.yml
      - "*.tfvars"
      - "*.tfstate"
      - "*.tfstate.backup"
      # Templates hold no values.
      - "!.env.example"
      - "!.env.sample"
      - "!.env.template"
      # Dependencies bring certificates and test keys, and a branch can have any name.
      - "!node_modules/"
      - "!site-packages/"
      - "!.git/"
