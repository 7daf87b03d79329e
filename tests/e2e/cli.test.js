// The command line, finding the engine, and mounts that are refused.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { after, test } from "node:test";
import { connect, sdks, textOf } from "./lib/clients.js";
import { isPodman, listenAt, noContainers, proxyEngine, socketPath } from "./lib/engine.js";
import { bash, binary, box, home, tempDir } from "./lib/harness.js";
import { assertRefused, json } from "./lib/puppet.js";

after(noContainers);

test("mistakes get one message and the right status", async () => {
  const file = `${tempDir({ file: "" })}/file`;
  for (const [args, status, pattern] of [
    [["run", "shel"], 125, /unknown server 'shel'; did you mean 'shell'/],
    [["run", "shell", "--workspce", "x"], 125, /unknown flag --workspce; did you mean --workspace/],
    [["run", "shell", "--work", "x"], 125, /unknown flag --work;/],
    [["run", "shell", "-w"], 125, /-w needs a value/],
    [["run", "shell", "-w", file], 125, /is not a folder; name a folder, or use --mount/],
    [["run", "shell", "-w", `${file}/below`], 125, /Not a directory/],
    [["run", "shell", "--mount", "/no/such"], 125, /cannot mount \/no\/such: No such file/],
    [["run", "shell", "--mount", `${file}:/proc/x`], 125, /belongs to the sandbox/],
    [["run", "shell", "--memory", "lots"], 125, /--memory: 'lots' is not a size/],
    [["run", "shell", "-e", "UNSET"], 125, /UNSET is not set here/],
    [["run", "shell", "--exec"], 125, /--exec needs a command/],
    [["run", "shell", "ls"], 125, /put a command or the server's arguments after --/],
    [["run", "filesystem"], 125, /no folder to serve/],
    [["run", "npx", "-y", "a"], 125, /a command line goes after --, as in `-- npx/],
    [["run", "node", "a.js"], 125, /a command line goes after --, as in `-- node/],
    [["run", "shell", "-v", "/a:/b"], 125, /write --mount SRC:DST:rw/],
    [["rnu"], 2, /did you mean 'run'/],
    [["tools"], 2, /tools needs SERVER/],
    [["tools", "nothing-like-it"], 1, /`mcp-box list` shows them all/],
    [["call", "shell", "run_command", "{command:1}"], 2, /not JSON at byte 2/],
    [["run", "\x1b[2J"], 125, /'\\x1b\[2J'/],
  ])
    assertRefused(await box(args), status, pattern);
});

test("help covers every verb, and version prints one", async () => {
  const verbs = [...(await box(["help"])).stdout.matchAll(/^ {2}([a-z]+) /gm)].map((match) => match[1]);
  assert(verbs.includes("run") && verbs.includes("logs"));
  for (const verb of verbs) assert.match((await box([verb, "--help"])).stdout, new RegExp(`^Usage: mcp-box ${verb}`));
  assert.match((await box(["--version"])).stdout, /^mcp-box \d+\.\d+\.\d+\n$/);
});

test("help puts the common verbs and options first, and lists each option once", async () => {
  assert.match((await box(["help"])).stdout, /\n\nStart here:\n {2}adopt /);
  const [first, rest] = (await box(["help", "call"])).stdout.split("\nMore options:\n");
  for (const flag of ["--json", "--project", "--allow-host", "--secret"]) assert(first.includes(`  ${flag} `) && !rest.includes(`  ${flag} `), flag);
  assert(rest.includes("  --pids ") && !first.includes("  --pids "));
  assert.doesNotMatch((await box(["help", "logs"])).stdout, /More options/);
  const explained = (await box(["help", "run"])).stdout;
  for (const [flag] of rest.matchAll(/--[a-z-]+/g)) assert.match(explained, new RegExp(`^ +(-., )?${flag}\\s`, "m"));
});

test("list shows servers and policies, with or without an engine", async () => {
  const { servers, policies } = await json(["list", "--json"]);
  assert.equal(servers.find((server) => server.name === "shell").ready, true);
  assert.deepEqual(policies.map((policy) => policy.name), ["dev", "hide-secrets", "internet-off", "internet-on", "readonly", "trusted"]);
  const without = await box(["list"], { env: { DOCKER_HOST: `unix://${tempDir()}/none.sock` } });
  assert.match(without.stdout, /^shell +unknown /m);
});

test("tools and call work from a terminal's point of view", async () => {
  assert.match((await box(["tools", "shell"])).stdout, /^run_command +command cwd\? timeout\? /m);
  assert.deepEqual((await json(["tools", "puppet", "--json"])).length, 6);
  const failed = await box(["call", "shell", "run_command", "-"], { input: '{\n"command": "echo no; false"\n}' });
  assert.deepEqual([failed.stdout, failed.status], ["no\n[exit status 1]\n", 1]);
  const saved = await box(["call", "shell", "run_command", "-"], { input: '\ufeff{\r\n"command": "echo yes"\r\n}\r\n' });
  assert.deepEqual([saved.stdout, saved.status], ["yes\n[exit status 0]\n", 0]);
  assertRefused(await box(["call", "puppet", "exit", '{"status":4}']), 1, /exited with status 4/);
});

test("what config prints works from / with a bare environment", async (t) => {
  const cwd = tempDir({ "notes/a.txt": "hello" });
  const { mcpServers } = await json(["config", "filesystem", "-w", "notes", "--memory=256m"], { cwd });
  const entry = { command: fs.realpathSync(binary), args: ["run", "filesystem", "--workspace", `${cwd}/notes`, "--memory", "256m"] };
  assert.deepEqual([mcpServers.filesystem.command, mcpServers.filesystem.args], [entry.command, entry.args]);
  const client = await connect(t, sdks[0], entry.args, { command: entry.command });
  assert.equal(textOf(await client.callTool({ name: "read_text_file", arguments: { path: "/workspace/a.txt" } })), "hello");
});

test("an engine that is missing, unsafe to reach or not an engine", async (t) => {
  const other = `${tempDir()}/other.sock`;
  await listenAt(t, other, (socket) => socket.on("error", () => {}).once("data", () => socket.end("HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")));
  for (const [DOCKER_HOST, pattern] of [
    [`unix://${tempDir()}/none.sock`, /no container engine is running at .*none\.sock/],
    ["ssh://-oProxyCommand=true", /address in DOCKER_HOST: its host has to be/],
    ["tcp://127.0.0.1:1", /uses tcp:\/\/ without verified TLS/],
    ["npipe:////./pipe/docker_engine", /its scheme is not supported/],
    [`unix://${other}`, /does not speak the Docker Engine API/],
  ])
    assertRefused(await box(["run", "shell"], { env: { DOCKER_HOST, MCP_BOX_ENGINE_WAIT: "0" } }), 125, pattern);
});

test("building a remote server needs no engine", async () => {
  const { status, stderr } = await box(["build", "http://127.0.0.1:1/mcp"], { env: { DOCKER_HOST: `unix://${tempDir()}/none.sock` } });
  assert.equal(status, 0, stderr);
  assert.match(stderr, /needs no image/);
});

test("the Docker context names the engine", async () => {
  const meta = `contexts/meta/${createHash("sha256").update("mine").digest("hex")}/meta.json`;
  const DOCKER_CONFIG = tempDir({
    "config.json": '{"currentContext":"mine"}',
    [meta]: JSON.stringify({ Endpoints: { docker: { Host: process.env.DOCKER_HOST } } }),
  });
  assert.equal((await bash("echo found", [], { env: { DOCKER_HOST: "", DOCKER_CONFIG } })).stdout, "found\n");
  assertRefused(await bash("", [], { env: { DOCKER_HOST: "", DOCKER_CONFIG, DOCKER_CONTEXT: "gone" } }), 125, /context 'gone'/);
});

for (const [offered, oldest, used] of [["1.41", 12, "1.41"], ["1.52", 44, "1.47"], ["1.70", 60, "1.70"]]) {
  test(`an engine with API 1.${oldest} to ${offered} is asked in ${used}`, async (t) => {
    const accepted = new Set();
    function intercept(request, response) {
      const [prefix, minor] = /^\/v1\.(\d+)/.exec(request.url) ?? [];
      if (!prefix) return response.writeHead(200, { "Api-Version": offered }).end("OK");
      if (minor < oldest) return response.writeHead(400).end('{"message":"too old"}');
      accepted.add(`1.${minor}`);
      request.url = request.url.slice(prefix.length);
    }
    await json(["ps", "--json"], { env: (await proxyEngine(t, { intercept })).env });
    assert.deepEqual([...accepted], [used]);
  });
}

for (const name of ["a:b é 日本", 'a, "é"\n日本', 'a:b, "é"']) {
  test(`a path may hold ${JSON.stringify(name)}; a mount is read-only and at its own path`, async () => {
    const odd = `${tempDir({ [`${name}/file`]: "found\n" })}/${name}`;
    const writable = tempDir();
    fs.mkdirSync(`${odd}/ws`);
    const flags = ["-w", `${odd}/ws`, "--mount", odd, "--mount", `${odd}/file:/one`, "--mount", `${writable}:/out:rw`, "-e", `ODD=${odd}`];
    const result = await bash('cat "$ODD/file" /one; touch /workspace/x /out/x "$ODD/x"', flags);
    if (isPodman && /:.*,/.test(name)) return assertRefused(result, 125, /Podman misreads a path that has a colon .* rename it/);
    assert.equal(result.stdout, "found\nfound\n", result.stderr);
    assert.match(result.stderr, /^touch[^\n]*Read-only file system\n$/);
    assert(fs.existsSync(`${odd}/ws/x`) && fs.existsSync(`${writable}/x`));
  });
}

test("the name of a folder in the workspace cannot add options to its mount", async () => {
  const workspace = tempDir({ "a,rw=true,consistency=/.envrc": "mine\n" });
  const { stdout, stderr } = await bash("cat */.envrc; echo theirs | tee */.envrc >/dev/null", ["-w", workspace]);
  assert.equal(stdout, "mine\n", stderr);
  assert.match(stderr, /Read-only file system/);
});

test("nothing is mounted unless it is named", async () => {
  assert.equal((await bash("ls -d /workspace /data; pwd", [], { cwd: tempDir() })).stdout, "/run/home\n");
});

test("sensitive mounts are refused, however they are spelled", async (t) => {
  const links = tempDir();
  const keys = tempDir({ "aws/credentials": "" });
  fs.mkdirSync(`${home}/.ssh`);
  fs.symlinkSync(`${home}/.ssh`, `${links}/innocent`);
  fs.symlinkSync(`${keys}/aws`, `${home}/.aws`);
  for (const [flags, pattern] of [
    [["-w", home], /is your home folder/],
    [["-w", "~/.ssh/new"], /lies in .*\.ssh, where credentials are kept/],
    [["-w", "~/.gnupg"], /credentials/],
    [["--mount", `${links}/innocent:/x`], /credentials/],
    [["--mount", keys], /holds .*\.aws/],
    [["--mount", `${home}/.config`], /holds/],
    [["--mount", `${home}/.local/state/mcp-box`], /mcp-box keeps its own files/],
    [["--mount", `${path.dirname(binary)}:/x:rw`], /the mcp-box binary/],
  ])
    assertRefused(await bash("", flags), 125, new RegExp(`${pattern.source}.*--allow-sensitive-mount`));
  assert(!fs.existsSync(`${home}/.ssh/new`) && !fs.existsSync(`${home}/.gnupg`));
  assert.equal((await bash("ls /x", ["--mount", `${keys}:/x`, "--allow-sensitive-mount"])).stdout, "aws\n");

  await listenAt(t, `${links}/own.sock`);
  for (const [source, pattern] of [["/", /engine's socket/], [socketPath, /engine's socket/], [`${links}/own.sock`, /a socket, pipe or device/]])
    assertRefused(await bash("", ["--mount", `${source}:/x`, "--allow-sensitive-mount"]), 125, pattern);
});
