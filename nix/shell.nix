pkgs: mcp-box:
pkgs.mkShell {
  inputsFrom = [ mcp-box ];
  packages = [
    pkgs.check
    pkgs.clang-tools
    pkgs.gitMinimal
    pkgs.gumbo
    pkgs.jq
    pkgs.nodejs
    pkgs.shellcheck
    pkgs.sqlite
  ];
  # The shell's own compiler cannot link a static Linux program.
  INIT_CC = mcp-box.init.compiler;
}
