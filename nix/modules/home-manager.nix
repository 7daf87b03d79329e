# programs.mcp-box for Home Manager: one user's servers and policies, and their clients' entries.
{
  config,
  options,
  lib,
  pkgs,
  ...
}@arguments:
let
  cfg = config.programs.mcp-box;
  common = import ./common.nix {
    inherit lib pkgs cfg;
    systemNixpkgs = arguments.osConfig.nixpkgs.flake.source or null;
  };
  hasMcp = options.programs ? mcp;

  # A desktop client drops these, and mcp-box would then look in the usual places.
  movedFolders = lib.filterAttrs (_: value: value != null) (
    lib.mapAttrs (_: folder: if folder.is == "${config.home.homeDirectory}/${folder.usual}" then null else folder.is) {
      XDG_CONFIG_HOME = { is = config.xdg.configHome; usual = ".config"; };
      XDG_CACHE_HOME = { is = config.xdg.cacheHome; usual = ".cache"; };
      XDG_DATA_HOME = { is = config.xdg.dataHome; usual = ".local/share"; };
      XDG_STATE_HOME = { is = config.xdg.stateHome; usual = ".local/state"; };
    }
  );

  entry = args: {
    inherit args;
    command = "${cfg.package}/bin/mcp-box";
    env = movedFolders // cfg.mcp.env;
  };
in
{
  options.programs.mcp-box = common.options // {
    mcp = {
      enable = lib.mkEnableOption "an entry in `programs.mcp.servers` for each server";
      gateway = lib.mkEnableOption "one entry for all servers, `mcp-box serve`, instead";
      env = lib.mkOption {
        type = lib.types.attrsOf lib.types.str;
        default = { };
        example.DOCKER_HOST = "unix:///run/user/1000/podman/podman.sock";
        description = "Variables that clients start mcp-box with.";
      };
    };
  };

  config = lib.mkIf cfg.enable (
    {
      home.packages = [ cfg.package ];
      xdg.configFile."mcp-box/servers.json" = lib.mkIf common.hasSpec {
        text = common.spec;
      };
      assertions = [
        {
          assertion = cfg.mcp.enable -> hasMcp;
          message = "programs.mcp-box.mcp.enable needs a Home Manager that has programs.mcp; upgrade it.";
        }
      ];
    }
    // lib.optionalAttrs hasMcp {
      programs.mcp.servers = lib.mkIf cfg.mcp.enable (
        if cfg.mcp.gateway then
          { mcp-box = entry [ "serve" ]; }
        else
          lib.mapAttrs (name: _: entry [ "run" name ]) cfg.servers
      );
    }
  );
}
