// image: and git: sources, with a real registry and real git. full/ has the builds that take long.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import fs from "node:fs";
import net from "node:net";
import { after, before, describe, test } from "node:test";
import { deflateSync } from "node:zlib";
import { connect, sdks, textOf } from "./lib/clients.js";
import { isPodman, withClassicBuilder } from "./lib/engine.js";
import { box, home, start, tempDir, until } from "./lib/harness.js";
import { startRegistry } from "./lib/images.js";
import { commit, git, withShell } from "./lib/projects.js";
import * as sources from "./lib/sources.js";

const { ends, engine, forget, moved, readLock, said, shellServer, specOf } = sources;
const registry = await startRegistry();
const env = { ...sources.buildSettings, MCP_BOX_NPM_REGISTRY: "http://me:s3cret-token@registry.test/" };
const built = [];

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

describe("images, repositories and flakes", { concurrency: 2 }, () => {
  before(() => forget());
  after(async () => {
    await forget();
    for (const name of built) await engine("DELETE", `/images/${name}?force=1`);
    await registry.stop();
  });

  test("the workspace's real path does not cover what an image has there", async () => {
    const [taken, free] = [0, 1].map(() => fs.mkdtempSync("/var/tmp/mcp-box-e2e-"));
    const files = tempDir({ [`${taken}/tool`]: "" });
    fs.cpSync("/bin/busybox", `${files}/bin/busybox`, { dereference: true });
    await build("has-a-folder", files);
    const pwd = (cwd) => box(["run", "image:has-a-folder", "--project", "--exec", "--", "/bin/busybox", "pwd"], { cwd });
    const results = [await pwd(taken), await pwd(free), await pwd(taken)];
    for (const folder of [taken, free]) fs.rmdirSync(folder);
    assert.deepEqual(results.map(({ stdout }) => stdout), ["/workspace\n", `${free}\n`, "/workspace\n"]);
    assert.match(results[0].stderr, /only at \/workspace.*the image keeps its own programs there/);
  });

  test("a named volume starts with the image's files, and rm --data deletes it and the home", async () => {
    await build("has-state", withShell({ "app/dist/süß/server.sh": shellServer("$(echo +>>count; while read -r l; do echo -n $l; done <count)") }),
      "WORKDIR /app/dist/süß", 'ENTRYPOINT ["/sh", "server.sh"]');
    const own = { HOME: tempDir() };
    const count = async () => (await ends(0, ["call", "say", "--home", "--", "docker", "run", "-i", "-v", "state:/app/dist", "has-state"], own)).stdout;
    assert.deepEqual([await count(), await count()], ["+\n", "++\n"]);
    const { stdout } = await ends(0, ["rm", "image:has-state", "--data", "--yes"], own);
    assert.match(stdout, /removed data folder \S+\/homes\/[^]*removed data folder \S+\/state\n/);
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

  test("a Dockerfile that needs BuildKit is told from one that fails", withClassicBuilder, async () => {
    const failureOf = async (Dockerfile) => {
      const dir = tempDir({ Dockerfile });
      commit(dir);
      return (await ends(125, ["run", `git:${dir}`], env)).stderr;
    };
    for (const Dockerfile of [
      "FROM scratch\nRUN --mount=type=cache,target=/cache true",
      "FROM scratch\nCOPY --chmod=755 Dockerfile /",
      "FROM scratch\nCOPY --parents Dockerfile /",
      "FROM scratch\nRUN <<END\nexit 3\nEND",
      "FROM --platform=$BUILDPLATFORM scratch",
    ]) {
      assert.match(await failureOf(Dockerfile), /classic builder cannot build it.*use image:NAME/);
    }
    assert.doesNotMatch(await failureOf("FROM scratch\nCOPY absent /"), /classic builder/);
  });
});
