# Evaluates both modules for the tests, beside the few options of NixOS and Home Manager that they
# use. `settings` is a value for programs.mcp-box; `home` is further Home Manager configuration.
{
  lib,
  package,
  settings ? import ./sample.nix,
  home ? { },
  hasMcp ? true,
}:
let
  inherit (lib) types;
  option = type: default: lib.mkOption { inherit type default; };
  files = option (types.attrsOf (types.submodule { options.text = option types.lines ""; })) { };
  packages = option (types.listOf types.package) [ ];

  evaluate =
    modules:
    (lib.evalModules {
      specialArgs.pkgs.callPackage = _: _: package;
      modules = modules ++ [ { programs.mcp-box = settings; } ];
    }).config;

  mcpServer = types.submodule {
    options.command = option types.str "";
    options.args = option (types.listOf types.str) [ ];
    options.env = option (types.attrsOf types.str) { };
  };

  system = evaluate [
    ./nixos.nix
    {
      options.environment.systemPackages = packages;
      options.environment.etc = files;
    }
  ];

  user = evaluate [
    ./home-manager.nix
    home
    {
      options.assertions = option (types.listOf types.attrs) [ ];
      options.home.packages = packages;
      options.home.homeDirectory = option types.str "/home/me";
      options.xdg.configFile = files;
      options.xdg.configHome = option types.str "/home/me/.config";
      options.xdg.cacheHome = option types.str "/home/me/.cache";
      options.xdg.dataHome = option types.str "/home/me/.local/share";
      options.xdg.stateHome = option types.str "/home/me/.local/state";
    }
    (lib.optionalAttrs hasMcp { options.programs.mcp.servers = option (types.attrsOf mcpServer) { }; })
  ];
in
{
  system = {
    packages = map toString system.environment.systemPackages;
    files = lib.mapAttrs (_: file: file.text) system.environment.etc;
  };
  user = {
    packages = map toString user.home.packages;
    files = lib.mapAttrs (_: file: file.text) user.xdg.configFile;
    mcpServers = user.programs.mcp.servers or { };
    failures = map (a: a.message) (builtins.filter (a: !a.assertion) user.assertions);
  };
}
