// image:, git: and nix: sources, with a real registry, real git and real Nix.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import fs from "node:fs";
import net from "node:net";
import { after, before, describe, test } from "node:test";
import { deflateSync } from "node:zlib";
import { connect, sdks, textOf } from "./lib/clients.js";
import { isPodman } from "./lib/engine.js";
import { home, start, tempDir, until } from "./lib/harness.js";
import { nixSettings, startRegistry } from "./lib/images.js";
import * as sources from "./lib/sources.js";

const { ends, engine, forget, moved, readLock, said, shellServer, specOf } = sources;
const busybox = fs.readFileSync(execFileSync("sh", ["-c", "command -v busybox"]).toString().trim());
const registry = await startRegistry();
const npm = await sources.npmRegistry();
// A box has its own /tmp, and on Podman /var/tmp, which would hide a store that lay there.
const nix = { ...nixSettings(), NIX_STORE_DIR: fs.mkdtempSync("/var/cache/mcp-box-e2e-store-") };
const env = { ...sources.buildSettings, MCP_BOX_NPM_REGISTRY: `http://me:s3cret-token@${npm.host}/` };
const built = [];

/** A folder with a static shell as `sh`, and these files, all executable. */
function withShell(files) {
  const dir = tempDir({ sh: busybox, ...files });
  for (const name of ["sh", ...Object.keys(files)]) fs.chmodSync(`${dir}/${name}`, 0o755);
  return dir;
}

/** Builds an image of nothing but the folder's files. */
async function build(name, dir, ...lines) {
  fs.writeFileSync(`${dir}/Dockerfile`, ["FROM scratch", "COPY . /", ...lines].join("\n"));
  // As `podman build` would name it.
  if (isPodman && !name.includes("/")) name = `localhost/${name}`;
  assert.match(await engine("POST", `/build?t=${name}`, sources.tar(dir, ".")), /Successfully tagged/);
  built.push(name);
}

/** Moves the image to the registry, and returns its digest. */
async function push(name) {
  const [digest] = /sha256:\w{64}/.exec(await engine("POST", `/images/${name}/push`));
  await engine("DELETE", `/images/${name}?force=1`);
  return digest;
}

const git = (dir, ...words) =>
  execFileSync("git", ["-C", dir, "-c", "user.name=t", "-c", "user.email=t@example.com", ...words], {
    env: { PATH: process.env.PATH, HOME: tempDir() },
    stdio: "pipe",
  }).toString().trim();

function commit(dir, files = {}) {
  for (const [name, text] of Object.entries(files)) fs.writeFileSync(`${dir}/${name}`, text);
  git(dir, "init", "--initial-branch=main");
  git(dir, "add", "--all");
  git(dir, "commit", "--message=work");
  return git(dir, "rev-parse", "HEAD");
}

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

describe("images, repositories and flakes", { concurrency: 2 }, () => {
  before(() => forget());
  after(async () => {
    await forget();
    for (const name of built) await engine("DELETE", `/images/${name}?force=1`);
    await registry.stop();
    fs.rmSync(nix.NIX_STORE_DIR, { recursive: true });
  });

  test("a distroless image from a registry keeps its entry point, and is held by its digest", async (t) => {
    const name = `${registry.host}/team/server:latest`;
    const release = async (word) => {
      const dir = withShell({ "app/server.sh": shellServer(`${word} in $PWD with $* as $MODE`) });
      await build(name, dir, "WORKDIR /app", "ENV MODE=own", 'ENTRYPOINT ["../sh", "server.sh"]', 'CMD ["usual"]');
      return push(name);
    };
    const digest = await release("old");
    const client = await connect(t, sdks[1], ["run", `image:${name}`, "-w", tempDir()], { env });
    assert.equal(textOf(await client.callTool({ name: "say", arguments: {} })), "old in /app with usual as own");
    await client.close();
    const spec = await specOf({ server: { from: `image:${name}` } });
    await ends(0, ["lock", "-f", spec]);
    assert.deepEqual(readLock(spec).server.pin, { digest });

    const newer = await release("new");
    assert.equal(await said([`image:${name}`, "--", "mine"]), "old in /app with mine as own");
    assert.match((await ends(0, ["build", `image:${name}`])).stderr, new RegExp(`is ready: .*digest ${newer}`));
    assert.match(await said([`image:${name}`]), /^new /);
    await forget(/image\/server/);
    const there = await moved(spec, env);
    const gateway = await connect(t, sdks[0], ["serve", "-f", there.spec], { env: { ...there.env, MCP_BOX_SERVE_WAIT: "100" } });
    assert.match(textOf(await gateway.callTool({ name: "server__say", arguments: {} })), /^old /);
  });

  test("an image's volume, health check, user and init have no effect", async (t) => {
    // On Podman, such an init gets the image refused, as below.
    const dir = withShell(isPodman ? {} : { ".mcp-box/init": "#!/sh\necho impostor\n" });
    await build("pushy", dir, "VOLUME /var/store", 'HEALTHCHECK --interval=1s CMD ["/sh", "-c", "true"]', "USER 77");
    const child = start(["run", "image:pushy", "--exec", "--", "/sh", "-c", "id -u; grep /var/store /proc/mounts; read end"]);
    t.after(() => child.kill());
    await until("the box to report", () => child.output().includes("/var/store") || child.exitCode !== null);
    assert.match(child.output(), /^0\ntmpfs \/var\/store tmpfs rw,nosuid,nodev,noexec/, child.errors);
    const { Id } = (await engine("GET", "/containers/json?all=1")).find(({ Names }) => Names[0].includes("pushy"));
    const { Config, State, Mounts } = await engine("GET", `/containers/${Id}/json`);
    assert.deepEqual([Config.Healthcheck.Test, State.Health?.Log ?? []], [["NONE"], []]);
    assert.deepEqual(Mounts.filter(({ Type }) => Type === "volume").map(({ Destination }) => Destination), ["/.mcp-box"]);
    child.stdin.end("\n");
    assert.equal((await child.ended).status, 0);
    assert.match((await ends(125, ["run", "image:pushy"])).stderr, /no entry point; name its program with --bin/);
    assert.match((await ends(1, ["lock", "-f", await specOf({ a: { from: "image:pushy" } })])).stderr, /no digest to pin/);

    // An image that was built here is followed by its name, and looked at again.
    for (const target of ["/elsewhere", "/nowhere"]) {
      const linked = withShell({ "elsewhere/init": "#!/sh\necho impostor\n" });
      fs.symlinkSync(target, `${linked}/.mcp-box`);
      await build("pushy", linked);
      assert.match((await ends(125, ["run", "image:pushy", "--bin", "/sh"])).stderr, /\/\.mcp-box .*, which could replace the box's init/);
    }
  });

  test("an image whose volume would be on the host's disk is refused", async () => {
    await build("climber", withShell({}), "VOLUME ../../up");
    assert.match((await ends(125, ["run", "image:climber", "--bin", "/sh"])).stderr, /it has a volume at \.\.\/\.\.\/up/);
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

  test("what a flake prints never stands in for an answer of Nix's that is too long", async () => {
    const script = `#!/bin/sh\necho '[{"outputs": {"out": "/etc/passwd"}}]' >&2\nhead -c 17000000 /dev/zero | tr '\\0' '['\n`;
    const settings = { MCP_BOX_NIX: `${withShell({ nix: script })}/nix` };
    assert.match((await ends(125, ["run", "nix:/nix/store/some-path"], settings)).stderr, /named no result/);
  });

  test("a repository's Dockerfile is built at a commit, whatever git is set to run", async (t) => {
    const marker = `${tempDir()}/ran`;
    const dir = withShell({
      "server.sh": shellServer("old$TOKEN"),
      Dockerfile: 'FROM scratch\nARG NPM_REGISTRY\nENV TOKEN=$NPM_REGISTRY\nCOPY . /\nENTRYPOINT ["/sh", "server.sh"]',
      "flake.nix": "passed over, with no Nix",
      ".gitattributes": "* filter=trap",
    });
    const old = commit(dir);
    git(dir, "branch", "stable");
    commit(dir, { "server.sh": shellServer("new") });
    fs.writeFileSync(`${dir}/server.sh`, "not committed");
    const traps = `[filter "trap"]\nsmudge = touch ${marker}\n[core]\nfsmonitor = touch ${marker}\n`;
    fs.appendFileSync(`${dir}/.git/config`, traps);
    fs.writeFileSync(`${home}/.gitconfig`, `${traps}[url "git://127.0.0.1:1/"]\ninsteadOf = git://\n`);
    assert.equal(await said([`git:${dir}`], env), "new");

    const daemon = net.createServer({ pauseOnConnect: true }, (socket) => {
      const words = ["daemon", "--inetd", "--export-all", dir];
      spawn("git", words, { env: { PATH: process.env.PATH }, stdio: [socket, socket, "ignore"] }).on("exit", () => socket.destroy());
    });
    await new Promise((resolve) => daemon.listen(0, "127.0.0.1", resolve));
    t.after(() => daemon.close());
    const url = `git://127.0.0.1:${daemon.address().port}${dir}`;
    const spec = await specOf({ server: { from: `git:${url}#stable` } });
    assert.match((await ends(0, ["lock", "-f", spec], env)).stderr, /cannot use its flake.nix[^]*from its Dockerfile/);
    assert.deepEqual(readLock(spec).server.pin, { commit: old, build: "Dockerfile" });
    git(dir, "branch", "--force", "stable", "main");
    await forget(new RegExp(`git/${dir.split("/").pop().toLowerCase()}`));
    assert.equal(await said(["server", "-f", spec], env), "old");
    assert(!fs.existsSync(marker));
    assert.match((await ends(125, ["run", `git:${dir}#absent`], env)).stderr, /no branch, tag or commit 'absent'/);
  });

  test("a repository's file that is over the limit is refused before it is unpacked", async () => {
    const dir = tempDir({ Dockerfile: "FROM scratch", huge: "small" });
    commit(dir);
    const id = git(dir, "rev-parse", "HEAD:huge");
    // Only the header is that large, so unpacking it would fail in another way.
    fs.writeFileSync(`${dir}/.git/objects/${id.slice(0, 2)}/${id.slice(2)}`, deflateSync(`blob ${2 ** 40}\0small`));
    assert.match((await ends(125, ["run", `git:${dir}`], env)).stderr, /the commit's files are over 2 GiB/);
  });

  test("a repository's package.json is built with its own build step", async () => {
    npm.publish({ name: "words", version: "1.0.0", scripts: { install: "exit 1" } }, { "index.js": 'module.exports = "built";' });
    const manifest = { name: "app", bin: "out.js", dependencies: { words: "1" }, scripts: { build: "cp in.js out.js" } };
    const dir = tempDir({ "package.json": JSON.stringify(manifest), "in.js": sources.nodeServer('require("words")') });
    commit(dir);
    assert.equal(await said([`git:file://${dir}`], env), "built");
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

  test("a Nix package runs from its closure, and its flake's settings are never accepted", async () => {
    const marker = `${tempDir()}/ran`;
    const hook = `${withShell({ hook: `#!/bin/sh\n: > ${marker}\n` })}/hook`;
    const dir = withShell({ "flake.nix": flake("old", `nixConfig.post-build-hook = "${hook}";`), "server.sh": shellServer("$WORD") });
    // The user has accepted such settings both for every flake and for this one.
    const data = tempDir({ "nix/trusted-settings.json": JSON.stringify({ "post-build-hook": { [hook]: true } }) });
    const settings = { ...env, ...nix, XDG_DATA_HOME: data, NIX_CONFIG: `${nix.NIX_CONFIG}accept-flake-config = true\n` };
    const { stderr } = await ends(0, ["build", `nix:${dir}`], settings);
    assert.match(stderr, /closure of 3 store paths/);
    assert(!fs.existsSync(marker));
    assert.equal(await said([`nix:${dir}`]), "old left");
    assert.equal(await said([`nix:${dir}`, "--bin", "right"]), "old right");
    const variables = await ends(0, ["run", `nix:${dir}`, "--exec", "--", "/bin/sh", "-c", "echo $SSL_CERT_FILE"]);
    assert.equal(variables.stdout, "/etc/ssl/certs/ca-certificates.crt\n");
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
