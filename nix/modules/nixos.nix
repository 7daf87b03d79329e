# programs.mcp-box for NixOS: servers and policies for every user. It enables no engine.
{
  config,
  lib,
  pkgs,
  ...
}:
let
  cfg = config.programs.mcp-box;
  common = import ./common.nix {
    inherit lib pkgs cfg;
    systemNixpkgs = config.nixpkgs.flake.source or null;
  };
in
{
  options.programs.mcp-box = common.options;

  config = lib.mkIf cfg.enable {
    environment.systemPackages = [ cfg.package ];
    environment.etc."mcp-box/servers.json" = lib.mkIf common.hasSpec {
      text = common.spec;
    };
  };
}
