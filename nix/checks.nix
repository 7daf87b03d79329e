# Every package builds, the unit tests pass, and the binary reads what the modules render.
# The end-to-end tests need an engine, which a Nix build cannot have.
pkgs: packages:
removeAttrs packages [ "default" ]
// {
  modules =
    let
      rendered = import ./modules/evaluate.nix {
        inherit (pkgs) lib;
        package = packages.mcp-box;
      };
      folderOf = files: pkgs.writeTextDir "mcp-box/servers.json" files."mcp-box/servers.json";
    in
    pkgs.runCommand "mcp-box-modules" { nativeBuildInputs = [ packages.mcp-box ]; } ''
      export HOME=$TMPDIR/home
      MCP_BOX_SYSTEM_DIR=${folderOf rendered.system.files}/mcp-box mcp-box config locked shell
      XDG_CONFIG_HOME=${folderOf rendered.user.files} mcp-box config locked shell
      touch $out
    '';

  unit = packages.mcp-box.overrideAttrs (old: {
    pname = "mcp-box-unit";
    buildInputs = old.buildInputs ++ [
      pkgs.check
      pkgs.gumbo
      pkgs.sqlite
    ];
    nativeBuildInputs = old.nativeBuildInputs ++ [ pkgs.gitMinimal ];
    buildFlags = [ "unit" ];
    installPhase = ''
      build/unit
      touch $out
    '';
  });
}
