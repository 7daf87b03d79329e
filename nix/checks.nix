# Every package builds, and the unit tests pass. The end-to-end tests need an engine, which a Nix
# build cannot have.
pkgs: packages:
removeAttrs packages [ "default" ]
// {
  unit = packages.mcp-box.overrideAttrs (old: {
    pname = "mcp-box-unit";
    buildInputs = old.buildInputs ++ [
      pkgs.check
      pkgs.gumbo
      pkgs.sqlite
    ];
    buildFlags = [ "unit" ];
    installPhase = ''
      build/unit
      touch $out
    '';
  });
}
