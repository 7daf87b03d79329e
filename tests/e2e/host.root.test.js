// Situations on the host that only root can set up. Mounts are made in namespaces of their own.
import assert from "node:assert/strict";
import fs from "node:fs";
import { after, test } from "node:test";
import { listenAt, noContainers, socketPath } from "./lib/engine.js";
import { bash, binary, box, launch, tempDir } from "./lib/harness.js";
import { must } from "./lib/images.js";
import { assertRefused, puppet } from "./lib/puppet.js";

after(noContainers);

async function mountTmpfs(t, dir, options = "size=1m") {
  await must("mount", ["-t", "tmpfs", "-o", options, "tmpfs", dir]);
  t.after(() => must("umount", ["--lazy", dir]));
  return dir;
}

/** Runs mcp-box where /run is empty, so that no engine of the machine's own can be found. */
function withEmptyRun(args, env) {
  const script = 'mount -t tmpfs tmpfs /run && exec "$@"';
  const child = launch("unshare", ["--mount", "sh", "-c", script, "sh", binary, ...args], {
    env: { PATH: process.env.PATH, DOCKER_HOST: "", MCP_BOX_ENGINE_WAIT: "0", ...env },
  });
  child.stdin.end();
  return child.ended;
}

test("with no setting, the known places are searched", async () => {
  assertRefused(await withEmptyRun(["run", "shell"]), 125, /no container engine is running; start Docker/);
  for (const place of [".colima/default/docker.sock", ".docker/run/docker.sock", ".orbstack/run/docker.sock", ".rd/docker.sock", "run/docker.sock", "run/podman/podman.sock"]) {
    const HOME = tempDir({ [place]: "" });
    fs.rmSync(`${HOME}/${place}`);
    fs.symlinkSync(socketPath, `${HOME}/${place}`);
    const { status, stderr } = await withEmptyRun(["ps"], { HOME, XDG_RUNTIME_DIR: `${HOME}/run` });
    assert.equal(status, 0, `${place}: ${stderr}`);
  }
});

test("a socket that we may not use", async (t) => {
  const dir = fs.mkdtempSync("/tmp/mcp-box-e2e-");
  t.after(() => fs.rmSync(dir, { recursive: true }));
  fs.chmodSync(dir, 0o755);
  fs.copyFileSync(binary, `${dir}/mcp-box`);
  await listenAt(t, `${dir}/engine.sock`);
  fs.chmodSync(`${dir}/engine.sock`, 0o600);
  const child = launch(`${dir}/mcp-box`, ["run", "shell"], { uid: 12345, gid: 12345, env: { HOME: dir, DOCKER_HOST: `unix://${dir}/engine.sock` } });
  assertRefused(await child.ended, 125, /no permission to use the engine's socket .* add yourself to the group/);
});

test("under sudo, the workspace is the caller's", async () => {
  const workspace = `${tempDir()}/new`;
  const { stdout } = await bash("id -u; touch made", ["-w", workspace], { env: { SUDO_UID: "23456", SUDO_GID: "34567" } });
  assert.equal(stdout, "23456\n");
  for (const path of [workspace, `${workspace}/made`]) assert.deepEqual([fs.statSync(path).uid, fs.statSync(path).gid], [23456, 34567]);
});

test("a file system below a read-only mount cannot be written", async (t) => {
  const dir = tempDir({ "below/.keep": "" });
  await mountTmpfs(t, `${dir}/below`);
  assert.match((await bash("touch /x/below/file", ["--mount", `${dir}:/x`])).stderr, /Read-only file system/);
});

test("on a full disk calls are refused, and the chain survives", async (t) => {
  const env = { XDG_STATE_HOME: await mountTmpfs(t, tempDir(), "size=64k") };
  const server = puppet(t, [], { env });
  assert.equal(await server.text("before"), "ran");
  const filler = `${env.XDG_STATE_HOME}/filler`;
  assert.throws(() => fs.writeFileSync(filler, Buffer.alloc(1 << 20)), /ENOSPC/);
  const { result } = await server.call("during", { pad: "x".repeat(4000) });
  assert.match(result.content[0].text, /the call was not made: cannot write the audit log .*No space left on device; make room/);
  assert.equal(result.isError, true);
  assertRefused(await bash("echo ran", [], { env }), 125, /audit log .*No space left/);

  fs.rmSync(filler);
  assert.deepEqual(JSON.parse(await server.text("seen")), ["before", "seen"]);
  await server.close();
  assert.match((await box(["logs", "puppet", "--verify"], { env })).stdout, /intact/);
  assert.match((await box(["logs", "puppet"], { env })).stdout, /records that could not be written/);
});
