# The official server, from the same lock file as the Dockerfile's.
pkgs:
let
  inherit (pkgs) lib;
  nodejs = pkgs.nodejs_22;
  lock = builtins.fromJSON (builtins.readFile ../../images/filesystem/package-lock.json);

  # The lock file has no URLs, so npm finds each tarball, and Nix checks it against the lock.
  download =
    path: entry:
    let
      name = entry.name or (builtins.head (builtins.match ".*node_modules/(.+)" path));
    in
    pkgs.runCommand "${baseNameOf name}-${entry.version}.tgz"
      {
        nativeBuildInputs = [
          nodejs
          pkgs.cacert
        ];
        impureEnvVars = lib.fetchers.proxyImpureEnvVars ++ [ "npm_config_registry" ];
        outputHashAlgo = "sha512";
        outputHash = entry.integrity;
      }
      ''
        mkdir download
        cd download
        HOME=$TMPDIR npm pack --loglevel=error ${name}@${entry.version}
        mv ./*.tgz $out
      '';

  unpack = path: entry: ''
    mkdir -p $out/lib/${path}
    tar -xzf ${download path entry} -C $out/lib/${path} --strip-components=1
  '';

  server = "node_modules/@modelcontextprotocol/server-filesystem";
in
pkgs.runCommand "mcp-server-filesystem" { } ''
  ${builtins.concatStringsSep "" (lib.mapAttrsToList unpack (removeAttrs lock.packages [ "" ]))}
  program=$out/lib/${server}/${lock.packages.${server}.bin.mcp-server-filesystem}
  sed -i '1s|^#!.*|#!${nodejs}/bin/node|' $program
  chmod +x $program
  mkdir $out/bin
  ln -s $program $out/bin/mcp-server-filesystem
''
