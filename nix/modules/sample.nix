# A value for programs.mcp-box that sets every option of a server or a policy.
{
  enable = true;

  policies.careful = {
    description = "No writing, no network";
    readOnly = true;
    offline = true;
    audit = true;
    limits = {
      memory = "256m";
      cpus = 0.5;
      pids = 64;
    };
  };

  servers.shell = {
    policy = [ "careful" ];
    env.GREETING = "say \"hi\": é 😀 \\ #\ttab";
    tools.allow = [ "run_*" ];
  };

  servers.locked = {
    from = "shell";
    command = [ "mcp-box-shell" ];
    tools.allow = [ ];
  };

  servers.tracker = {
    from = "git:https://example.org/tracker.git";
    buildFrom = "server/pyproject.toml";
    packages = [ "git" ];
    launcher = "kubernetes:boxes";
    acceptUnenforcedPolicy = true;
    runtime = "runsc";
    base = "python:3.12";
    python = "3.12";
    "with" = [ "httpx" ];
  };

  servers.remote = {
    from = "https://tracker.example/mcp";
    headers.Authorization = "Bearer [secret:TRACKER_KEY]";
    secrets.TRACKER_KEY.file = "/run/secrets/tracker";
  };
  servers.notes = {
    from = "npm:example-notes@1.2.3";
    label = "my-notes";
    bin = "notes";
    installScripts = false;
    args = [ "--quiet" ];
    servesMounts = true;
    serverHttp = "3000/mcp";
    defaultArgs.add = [ "--headless" ];
    defaultArgs.unless = [ "--headless*" ];
    realPaths = true;
    trial.tool = "search";
    trial.arguments = builtins.toJSON { query = "mcp"; };
    workspace = "~/notes";
    project = false;
    mounts = [
      "/usr/share"
      {
        source = "~/drafts";
        target = "/drafts";
        writable = true;
      }
    ];
    hide = [ ".env" ];
    allowSensitiveMount = false;
    data = true;
    namedVolumes = [ "cache:/var/cache/notes" ];
    home = true;
    protect = true;
    unprotect = [ ".git" ];
    git = true;
    execTmp = true;
    network = "allowlist";
    allowHosts = [ "api.example.com" ];
    allowPrivateHosts = [ "db.example.com:5432" ];
    ask = true;
    telemetryHosts = [ "stats.example.com" ];
    allowRequests = [ "GET api.example.com/v1/*" ];
    noBroker = false;
    broker = [ ];
    publish = [ "8080:3000" ];
    env.HOME = null;
    secrets.FROM_FILE.file = "/run/secrets/notes";
    secrets.FROM_COMMAND.command = "pass show notes";
    secrets.FROM_CLIENT.env = "NOTES_TOKEN";
    tools.deny = [ "delete_*" ];
    tools.ask = [ "send_*" ];
    tools.writing = [ "write_*" ];
    prompts = false;
    resources = true;
    lazy = false;
    checkpoint = true;
    checkpointExclude = [ "*.log" ];
    checkpointInclude = [ "keep.log" ];
    checkpointMaxFile = "8m";
    checkpointMaxTotal = "1g";
    limits.pids = "unlimited";
  };
}
