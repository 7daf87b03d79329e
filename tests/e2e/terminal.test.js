// What a person types and reads: names, `last`, KEY=VALUE, `tools`, and each refusal once.
import assert from "node:assert/strict";
import fs from "node:fs";
import { after, test } from "node:test";
import { connect, sdks } from "./lib/clients.js";
import { noContainers } from "./lib/engine.js";
import { binary, box, home, launch, start, tempDir, until } from "./lib/harness.js";
import { defineServers } from "./lib/puppet.js";

after(noContainers);

/** With stdout and stderr in one place, as on a terminal. */
function together(args, options) {
  const child = launch("/bin/sh", ["-c", 'exec "$@" 2>&1', "sh", binary, ...args], options);
  child.stdin.end();
  return child.ended;
}

test("pairs get their types, and a box is found by its label, its server and as the last", async () => {
  const env = { XDG_STATE_HOME: tempDir() };
  const call = (...args) => box(["call", "shell", "run_command", ...args], { env });
  assert.match((await call("command=true", "timeout=soon")).stderr, /timeout takes a .*number, and not 'soon'/);
  assert.match((await call("command=echo a=1", "timeout=20", "--label", "My tools")).stdout, /^a=1$/m);
  for (const word of ["last", "My-tools"]) {
    const { stdout } = await box(["logs", word], { env });
    assert.match(stdout, /start +My-tools, /);
    assert.match(stdout, /\{"command":"echo a=1","timeout":20\}/);
  }
  assert.match(JSON.parse((await box(["inspect", "last"], { env })).stdout).id, /^My-tools-[0-9a-f]{6}$/);
  assert.match((await box(["stop", "last"], { env })).stderr, /My-tools-\w+ has already ended|stopped My-tools-/);
  assert.match((await box(["logs", "last"], { env: { XDG_STATE_HOME: tempDir() } })).stderr, /no box has run yet/);
});

test("a refusal and a hint are each shown once", async () => {
  const [denied, offline] = await Promise.all([
    together(["call", "shell", "run_command", "command=true", "--deny-tool", "run_*"]),
    together(["call", "shell", "run_command", "command=curl -sS http://api.example/"]),
  ]);
  assert.equal(denied.status, 1);
  assert.equal(denied.stdout.match(/--deny-tool/g).length, 1, denied.stdout);
  assert.equal(offline.stdout.match(/--allow-host api\.example/g).length, 1, offline.stdout);
});

test("tools fits the width, and shows one tool's schema", async () => {
  const [list, one] = await Promise.all([box(["tools", "sqlite"], { env: { COLUMNS: "40" } }), box(["tools", "sqlite", "read_query"])]);
  assert.match(list.stdout, /^read_query +query/m);
  assert.deepEqual(list.stdout.split("\n").filter((line) => line.length > 40), []);
  assert.equal(JSON.parse(/^Arguments:\n([^]*?^\})/m.exec(one.stdout)[1]).properties.query.type, "string");
});

test("a spec in this folder is named, and a client learns that it is not approved", async (t) => {
  const spec = { version: 1, servers: { notes: { from: "shell", data: true } } };
  const cwd = tempDir({ "mcp-box.yaml": JSON.stringify(spec) });
  const env = { HOME: tempDir() };
  for (const args of [["tools", "notes"], ["serve"], ["lock"], ["lock", "--check"]])
    assert.match((await box(args, { cwd, env })).stderr, /add -f mcp-box\.yaml/);
  for (const sdk of sdks)
    for (const words of [["run", "notes"], ["serve"]])
      await assert.rejects(connect(t, sdk, [...words, "-f", `${cwd}/mcp-box.yaml`], { env }), /review it with `mcp-box trust --dry-run/);
  assert.match((await box(["trust", "-f", "mcp-box.yaml"], { cwd, env })).stdout, /It is approved/);
});

test("a secret's command can say more than a pipe holds", async () => {
  const command = "head -c 1000000 /dev/zero | tr '\\0' '~' >&2 && echo a-value";
  const { status, stderr } = await box(["run", "shell", "--secret", `KEY=cmd:${command}`, "--", "true"]);
  assert.equal(status, 0, stderr.slice(-200));
  assert.match(stderr, /~{1000}/);
});

test("a server that ends only at our signal shows as stopped", async () => {
  const env = { XDG_STATE_HOME: tempDir() };
  defineServers({ deaf: { from: "shell", command: ["bash", "-c", "echo up >&2; exec sleep 600"] } });
  const child = start(["run", "deaf"], { env });
  await until("the server to start", () => /up/.test(child.errors));
  assert.match((await box(["stop", "deaf"], { env })).stderr, /stopped deaf-/);
  await child.ended;
  assert.match((await box(["ps", "--all"], { env })).stdout, /^deaf-\w+ +stopped /m);
});

test("a source's entry is named by its label, unless that is taken or it has the older name", async () => {
  const file = `${home}/.cursor/mcp.json`;
  const source = "npm:@modelcontextprotocol/server-memory";
  const older = "server-memory-72f1ca08e58f7471";
  const ours = { command: binary, args: ["run", `${source}@1.0.0`] };
  fs.mkdirSync(`${home}/.cursor`);
  for (const [servers, name] of [
    [{}, "memory"],
    [{ memory: ours }, "memory"],
    [{ memory: { command: "npx" } }, older],
    [{ memory: { command: binary, args: ["run", "npm:other"] } }, older],
    [{ [older]: ours }, older],
  ]) {
    fs.writeFileSync(file, JSON.stringify({ mcpServers: servers }));
    assert.deepEqual(Object.keys(JSON.parse((await box(["config", source, "--client", "cursor"])).stdout).mcpServers), [name]);
    await box(["config", source, "--client", "cursor", "--remove"]);
    assert.deepEqual(Object.keys(JSON.parse(fs.readFileSync(file)).mcpServers), Object.keys(servers).filter((key) => key !== name));
  }
});
