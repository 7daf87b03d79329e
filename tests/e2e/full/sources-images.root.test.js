// git: and nix: sources that take long to build, with real npm, pip and Nix.
import assert from "node:assert/strict";
import fs from "node:fs";
import net from "node:net";
import { after, before, describe, test } from "node:test";
import { withClassicBuilder } from "../lib/engine.js";
import { tempDir } from "../lib/harness.js";
import { nixSettings } from "../lib/images.js";
import { commit, withShell } from "../lib/projects.js";
import * as sources from "../lib/sources.js";

const { ends, forget, readLock, said, shellServer, specOf } = sources;
const npm = await sources.npmRegistry();
// A box has its own /tmp, and on Podman /var/tmp, which would hide a store that lay there.
const nix = { ...nixSettings(), NIX_STORE_DIR: fs.mkdtempSync("/var/cache/mcp-box-e2e-store-") };
const env = { ...sources.buildSettings, MCP_BOX_NPM_REGISTRY: `http://me:s3cret-token@${npm.host}/` };

/** Two programs, which run a script from another store path, so the closure has several. */
const flake = (word, more = "") => `{
  ${more}
  outputs = { self }: let
    system = "${{ x64: "x86_64", arm64: "aarch64" }[process.arch]}-linux";
    make = name: script: derivation {
      inherit name system;
      builder = "\${self}/sh";
      args = [ "-c" script ];
    };
    shell = make "shell" "mkdir -p $out/bin; cp \${self}/sh $out/bin/sh";
    script = make "script" "cp \${self}/server.sh $out";
    package = make "twins" ''
      mkdir -p $out/bin
      for name in left right; do
        printf '#!\${shell}/bin/sh\\nWORD="${word} %s"\\n. \${script}\\n' $name > $out/bin/$name
        chmod +x $out/bin/$name
      done
    '';
  in { packages.\${system} = { default = package // { meta.mainProgram = "left"; }; bare = script; }; };
}`;

describe("repositories and flakes", { concurrency: 2 }, () => {
  before(() => forget());
  after(async () => {
    await forget();
    fs.rmSync(nix.NIX_STORE_DIR, { recursive: true });
  });

  test("a git server that says nothing is given up on", async (t) => {
    const silent = net.createServer((socket) => socket.resume());
    await new Promise((resolve) => silent.listen(0, "127.0.0.1", resolve));
    t.after(() => silent.close());
    for (const scheme of ["git", "https"]) {
      const source = `git:${scheme}://127.0.0.1:${silent.address().port}/a`;
      assert.match((await ends(125, ["run", source], { MCP_BOX_GIT_TIMEOUT: "1" })).stderr, /took too long/);
    }
  });

  test("a repository's package.json is built with its own build step", async () => {
    npm.publish({ name: "words", version: "1.0.0", scripts: { install: "exit 1" } }, { "index.js": 'module.exports = "built";' });
    const manifest = { name: "app", bin: "out.js", dependencies: { words: "1" }, scripts: { build: "cp in.js out.js" } };
    const dir = tempDir({ "package.json": JSON.stringify(manifest), "in.js": sources.nodeServer('require("words")') });
    commit(dir);
    assert.equal(await said([`git:file://${dir}`], env), "built");
    const options = await ends(0, ["run", `git:file://${dir}`, "--exec", "--", "printenv", "NODE_OPTIONS"]);
    assert.match(options.stdout, /rename\.cjs/);
  });

  test("a repository whose Dockerfile needs BuildKit is built from its package.json", withClassicBuilder, async () => {
    const dir = tempDir({
      Dockerfile: "FROM scratch\nRUN --mount=type=cache,target=/root/.npm npm ci",
      "package.json": JSON.stringify({ name: "app", bin: "a.js" }),
      "a.js": sources.nodeServer('"without BuildKit"'),
    });
    commit(dir);
    const spec = await specOf({ server: { from: `git:${dir}` } });
    assert.match((await ends(0, ["lock", "-f", spec], env)).stderr, /cannot use its Dockerfile[^]*from its package.json/);
    assert.equal(readLock(spec).server.pin.build, "package.json");
    assert.equal(await said(["server", "-f", spec]), "without BuildKit");
  });

  test("a repository's pyproject.toml is built by its backend", async () => {
    const files = { "app.py": sources.pythonServer('"from a backend"') };
    const dir = tempDir(sources.pythonProject(sources.wheel("app", "1.0", files, { script: "app" })));
    commit(dir);
    assert.equal(await said([`git:${dir}`], env), "from a backend");
    const empty = tempDir({ README: "" });
    commit(empty);
    assert.match((await ends(125, ["run", `git:${empty}`], env)).stderr, /has no flake.nix, Dockerfile, package.json or pyproject.toml/);
  });

  test("a Nix package runs from its closure, with the system's certificates and never its flake's settings", async () => {
    const marker = `${tempDir()}/ran`;
    const hook = `${withShell({ hook: `#!/bin/sh\n: > ${marker}\n` })}/hook`;
    const dir = withShell({ "flake.nix": flake("old", `nixConfig.post-build-hook = "${hook}";`), "server.sh": shellServer("$WORD") });
    // The user has accepted such settings both for every flake and for this one.
    const data = tempDir({ "nix/trusted-settings.json": JSON.stringify({ "post-build-hook": { [hook]: true } }) });
    const settings = { ...env, ...nix, XDG_DATA_HOME: data, NIX_CONFIG: `${nix.NIX_CONFIG}accept-flake-config = true\n` };
    const pems = tempDir({ system: "the system's\n", added: "the company's\n" });
    const bundles = { SSL_CERT_FILE: `${pems}/system`, MCP_BOX_CA_BUNDLE: `${pems}/added` };
    const { stderr } = await ends(0, ["build", `nix:${dir}`], { ...settings, ...bundles });
    assert.match(stderr, /closure of 3 store paths/);
    assert(!fs.existsSync(marker));
    assert.equal(await said([`nix:${dir}`]), "old left");
    assert.equal(await said([`nix:${dir}`, "--bin", "right"]), "old right");
    const script = 'read -r first <"$SSL_CERT_FILE"; echo "$SSL_CERT_FILE: $first"';
    const trusted = await ends(0, ["run", `nix:${dir}`, "--exec", "--", "/bin/sh", "-c", script]);
    assert.equal(trusted.stdout, "/etc/ssl/certs/ca-certificates.crt: the system's\n");
    assert.match((await ends(125, ["run", `nix:${dir}#bare`], settings)).stderr, /has no program of its own/);

    const apart = await specOf({ twins: { from: `nix:${dir}` } }, settings);
    await ends(0, ["lock", "-f", apart], settings);
    assert.match(readLock(apart).twins.pin.narHash, /^sha256-/);
    commit(dir, { "flake.nix": flake("new") });
    await forget(/mcp-box\/nix\//);
    assert.match((await ends(125, ["run", "twins", "-f", apart], { ...settings, PATH: process.env.PATH })).stderr, /not the one that was locked/);
    assert.equal(await said([`git:${dir}`], settings), "new left");

    // A lock inside the flake would change the very hash that it pinned.
    const own = await specOf({ twins: { from: "nix:path:." } }, settings, dir);
    await ends(0, ["lock", "-f", own], settings);
    assert.deepEqual(readLock(own).twins.pin, {});
  });
});
