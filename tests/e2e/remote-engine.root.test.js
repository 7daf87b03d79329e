// An engine over ssh, with a real sshd. TLS, builds and cut links are in full/remote-engine.root.test.js.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import fs from "node:fs";
import { after, afterEach, test } from "node:test";
import { connect, sdks, textOf } from "./lib/clients.js";
import { api, listenAt, noContainers, runningContainer, socketPath } from "./lib/engine.js";
import { bash, box, tempDir, until } from "./lib/harness.js";
import { assertEnded } from "./lib/images.js";
import { contextFor, startSshd } from "./lib/remote-engine.js";
import { freePort } from "./lib/remote.js";

const sshd = await startSshd();
after(sshd.stop);
afterEach(noContainers);

test("a client's calls work after two logins, and SIGKILL leaves no box and no ssh", async (t) => {
  const client = await connect(t, sdks[0], ["run", "shell", "--secret", "KEY"], { env: { ...sshd.env(), KEY: "a-secret-value" } });
  const command = 'echo "user $(id -u), key of ${#KEY}"';
  assert.match(textOf(await client.callTool({ name: "run_command", arguments: { command } })), /user 65532, key of 14/);
  assert.equal(sshd.logins(), 2);
  const record = await api("GET", `/containers/${(await runningContainer()).Id}/json`);
  assert.doesNotMatch(record.text, /a-secret-value|\/dev\/mcp-box/);

  assert.notDeepEqual(sshd.clients(), []);
  process.kill(client.transport.pid, "SIGKILL");
  await until("every ssh to end", () => sshd.clients().length === 0);
});

test("through a context with a user, a port and a socket, bytes and data come back whole", async () => {
  const env = { ...sshd.env(), ...contextFor({ Host: `ssh://root@engine:${sshd.port}${socketPath}` }) };
  const input = Buffer.concat([Buffer.from("\n~.\n"), randomBytes(2 << 20)]);
  assertEnded(await bash("cat >/data/kept", ["--data"], { env, input }), 0);
  const read = await bash("rm /data/kept 2>/dev/null; cat /data/kept; exit 7", ["--data", "--policy", "readonly"], { env });
  assert.deepEqual([read.status, read.stderr, read.bytes.equals(input)], [7, "", true]);
  await noContainers();
  const [volume] = (await api("GET", `/volumes?filters={"label":["mcp-box.data"]}`)).json.Volumes;
  assert.equal((await api("DELETE", `/volumes/${volume.Name}`)).status, 204);
});

test("each failure has one message", async (t) => {
  const closed = `${tempDir()}/closed.sock`;
  await listenAt(t, closed);
  fs.chmodSync(closed, 0o600);
  const cases = [
    ["unknown", /its host key is not known; log in once/],
    ["changed", /its host key has changed/],
    ["refused", /it refused the login.*ssh-add/],
    ["no-docker", /has no `docker` command/],
    [`no-permission${closed}`, /no permission to use the engine's socket/],
    [`engine${closed}.gone`, /no engine is running on that machine/],
    ["chatty", /printed 'Welcome' in place of the engine's reply/],
    [`engine:${await freePort()}`, /Connection refused; check that the machine is up/],
  ];
  const results = await Promise.all(cases.map(([host]) => box(["run", "shell"], { env: sshd.env(host) })));
  results.forEach((result, n) => {
    assertEnded(result, 125, cases[n][1]);
    assert.match(result.stderr, /^mcp-box: cannot reach the engine at ssh:[^\n]*\n$/);
    assert.equal(result.stdout, "");
  });
  assertEnded(await bash("true", ["-w", tempDir()], { env: sshd.env() }), 125, /runs on a remote engine/);
  await until("every ssh to end", () => sshd.clients().length === 0);
});
