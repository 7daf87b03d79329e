// `adopt`: a client's npx, uvx and docker servers move into boxes, and back.
import assert from "node:assert/strict";
import fs from "node:fs";
import { after, test } from "node:test";
import { appNamed, apps, homeWith, launchEntry, serversIn } from "./lib/apps.js";
import { textOf } from "./lib/clients.js";
import { binary, box, launch, tempDir } from "./lib/harness.js";
import { buildSettings, forget, nodeServer, npmRegistry, pythonIndex, pythonServer, shellServer, wheel } from "./lib/sources.js";

const registry = await npmRegistry();
const index = await pythonIndex();
const settings = { ...buildSettings, npm_config_registry: `http://${registry.host}`, PIP_INDEX_URL: `http://${index.host}/simple` };
const report = `JSON.stringify({ token: [...(process.env.GREETER_TOKEN ?? "")].reverse().join(""), mode: process.env.MODE,
  files: process.argv.slice(2).map((dir) => require("fs").readdirSync(dir)) })`;
registry.publish({ name: "greeter", version: "1.4.2", bin: "main.js" }, {
  "main.js": `#!/usr/bin/env node\nif (process.env.MODE === "crash") process.exit(3);\n//${nodeServer(report)}`,
});
index.files.set(...wheel("hello", "2.0", { "hello.py": pythonServer('" ".join(sys.argv[1:])') }, { script: "hello" }));
after(() => forget(/greeter|hello|shell-/));

const cursor = appNamed("cursor");
const cursorWith = (mcpServers) => homeWith(cursor, JSON.stringify({ mcpServers }, null, 2), settings);
const npx = (args = [], env) => ({ command: "npx", args: ["-y", "greeter", ...args], env });
const say = async (t, entry, HOME) => textOf(await (await launchEntry(t, entry, HOME)).callTool({ name: "say" }));

for (const app of apps) {
  test(`${app.name}: adopt pins the server and keeps its token out of the arguments; undo restores every byte`, async (t) => {
    const home = homeWith(app, app.sample, settings);
    await home.ends(0, ["adopt", app.name, "--yes"]);
    const { greeter, ...others } = home.servers();
    const { greeter: _, ...othersBefore } = serversIn(app, app.sample);
    assert.deepEqual(others, othersBefore);
    assert.deepEqual([greeter.command, greeter.args].flat().slice(0, 5), [binary, "run", "npm:greeter@1.4.2", "--secret", "GREETER_TOKEN"]);
    if (["codex", "opencode"].includes(app.name)) assert.match(await say(t, greeter, home.HOME), /9876543210-kot/);
    assert.match((await home.ends(0, ["adopt", app.name, "--yes"])).stdout, /in a box already[^]*nothing to move/);
    await home.ends(0, ["adopt", app.name, "--undo"]);
    assert.equal(home.read(), app.sample);
  });
}

test("the plan shows mounts, network and reasons, names no secret's value, and changes nothing", async () => {
  const folder = tempDir();
  const home = cursorWith({
    files: npx([folder], { DB_URL: "postgres://me:hunter2@localhost:5432/db", MODE: "x" }),
    known: { command: "docker", args: ["run", "-i", "-e", "GITHUB_PERSONAL_ACCESS_TOKEN", "ghcr.io/github/github-mcp-server"] },
    everything: npx(["~"]),
    "files\0twin": npx(),
    "evil\u001b[2J\nname": { url: "https://remote.example" },
  });
  const before = home.read();
  const asked = registry.requests.length;
  const { stdout } = await home.ends(0, ["adopt", "cursor", "--dry-run"]);
  assert.match(stdout, new RegExp(`files\n.*npm:greeter.*\n +mount +${folder} \\(writable\\)\n +network +none\n +secrets +DB_URL\n +variables +MODE\n`));
  assert.match(stdout, /DB_URL names localhost.*--allow-host localhost:5432/);
  assert.match(stdout, /known\n.*\n +mount +nothing\n +network +allowlist: api.github.com, raw.githubusercontent.com\n/);
  assert.match(stdout, /everything stays as it is: refusing to mount/);
  assert.match(stdout, /files stays as it is: its name holds a NUL/);
  assert.doesNotMatch(stdout, /hunter2|\x1b|^name/m);
  assert.match((await home.ends(1, ["adopt", "cursor"])).stderr, /pass --yes/);
  assert.match((await home.ends(1, ["adopt", "cursor", "nope"])).stderr, /has no server 'nope'/);
  assert.deepEqual([home.read(), registry.requests.length], [before, asked]);
});

test("on a terminal it asks first", async () => {
  const home = cursorWith({ greeter: npx() });
  for (const [answer, command] of [["n", "npx"], ["y", binary]]) {
    const child = launch("/usr/bin/script", ["-qec", `'${binary}' adopt cursor`, "/dev/null"], { env: { ...settings, HOME: home.HOME, SHELL: "/bin/sh" } });
    child.stdin.write(`${answer}\n`);
    assert.match((await child.ended).stdout, /\[y\/N\]/);
    assert.equal(home.servers().greeter.command, command);
  }
});

test("npx, uvx and docker servers work from their new entries; one that fails its trial stays", async (t) => {
  const folder = tempDir({ "server.sh": shellServer("$API_KEY $PLAIN").replace("$API_KEY", "${#API_KEY}") });
  const { image } = JSON.parse((await box(["list", "--json"])).stdout).servers.find(({ name }) => name === "shell");
  const crashes = npx([], { MODE: "crash" });
  const home = cursorWith({
    node: npx([folder], { MODE: "calm" }),
    crashes,
    python: { command: "uvx", args: ["hello", "--zone", "UTC"] },
    docker: {
      command: "docker",
      args: ["run", "-i", "--rm", "-v", `${folder}:/srv:ro`, "-e", "API_KEY=twelve-chars", "-e", "PLAIN=p", "--entrypoint", "bash", image, "/srv/server.sh"],
    },
  });
  const before = home.read();
  const { stdout, stderr } = await home.ends(1, ["adopt", "cursor", "--yes"]);
  assert.match(stdout, /Moved 3 of 4/, stderr);
  assert.match(stderr, /'crashes' stays as it is/);
  const servers = home.servers();
  assert.deepEqual(servers.crashes, crashes);
  assert.equal(servers.python.args[1], "pypi:hello==2.0");
  assert(!servers.docker.args.join().includes("twelve-chars"));
  assert.deepEqual(JSON.parse(await say(t, servers.node, home.HOME)), { token: "", mode: "calm", files: [["server.sh"]] });
  assert.equal(await say(t, servers.python, home.HOME), "--zone UTC");
  assert.equal(await say(t, servers.docker, home.HOME), "12 p");

  const records = stdout.match(/tokens included, is in (.*)\./)[1];
  for (const name of fs.readdirSync(records)) assert.equal(fs.statSync(`${records}/${name}`).mode & 0o777, 0o600);
  await home.ends(0, ["adopt", "cursor", "--undo", "--dry-run"]);
  assert.deepEqual(home.servers(), servers);
  await home.ends(0, ["adopt", "cursor", "python", "--undo"]);
  assert.deepEqual([home.servers().python.command, home.servers().node.command], ["uvx", binary]);
  await home.ends(0, ["adopt", "cursor", "--undo"]);
  assert.equal(home.read(), before);
});

test("undo keeps what the client and the user wrote since", async () => {
  const home = cursorWith({ a: npx([], { GREETER_TOKEN: "old-token" }), b: npx(), c: npx() });
  await home.ends(0, ["adopt", "cursor", "a", "b", "--yes", "--memory", "256m"]);
  const { a, c } = home.servers();
  assert.deepEqual([a.args.slice(-3), c.command], [["--memory", "256m", "--lazy"], "npx"]);
  const b = { command: "replaced" };
  const later = { ...a, disabled: true, env: { ...a.env, GREETER_TOKEN: "new-token" } };
  fs.writeFileSync(home.file, JSON.stringify({ theme: "dark", mcpServers: { b, a: later, d: {} } }));
  assert.match((await home.ends(0, ["adopt", "cursor", "--undo"])).stderr, /'b' was removed or replaced/);
  const restored = { ...npx([], { GREETER_TOKEN: "new-token" }), disabled: true };
  assert.deepEqual(JSON.parse(home.read()), { theme: "dark", mcpServers: { b, a: restored, d: {} } });
  assert.match((await home.ends(0, ["adopt", "cursor", "--undo"])).stderr, /nothing in .* was adopted/);
});

test("a project's servers stay fit to commit", async () => {
  const text = JSON.stringify({ mcpServers: { near: npx(["./docs"]), far: npx([tempDir()]) } });
  const cwd = tempDir({ ".mcp.json": text, "docs/a": "" });
  const home = homeWith(appNamed("claude-code"), null, settings);
  assert.match((await home.ends(0, ["adopt", "claude-code"], { cwd })).stdout, /--scope project shows those/);
  const { stdout } = await home.ends(0, ["adopt", "claude-code", "--scope", "project", "--yes"], { cwd });
  assert.match(stdout, /far stays as it is: .* would not hold on another machine/);
  assert.deepEqual(JSON.parse(fs.readFileSync(`${cwd}/.mcp.json`, "utf8")).mcpServers.near, {
    command: "mcp-box",
    args: ["run", "npm:greeter@1.4.2", "--mount", "./docs:/workspace/docs:rw", "--lazy", "--", "/workspace/docs"],
  });
});

test("a journal of version 1 is still read, and a newer one is refused", async () => {
  const home = cursorWith({ a: npx() });
  const { stdout } = await home.ends(0, ["adopt", "cursor", "--yes"]);
  const journal = `${stdout.match(/tokens included, is in (.*)\./)[1]}/adopted.json`;
  fs.writeFileSync(home.file, '{"mcpServers":{"a":{"command":"mcp-box","args":[],"env":{"K":"v"}}}}');
  const servers = { a: { was: { command: '"npx"', args: '[ "old" ]' }, had_env: false, added: { K: "v" } } };
  fs.writeFileSync(journal, JSON.stringify({ version: 2, servers }));
  assert.match((await home.ends(1, ["adopt", "cursor", "--undo"])).stderr, /newer mcp-box/);
  fs.writeFileSync(journal, JSON.stringify({ version: 1, servers }));
  await home.ends(0, ["adopt", "cursor", "--undo"]);
  assert.equal(home.read(), '{"mcpServers":{"a":{"command":"npx","args":[ "old" ]}}}');
});

test("config --install shows what an adopted entry would lose, and needs a yes", async () => {
  const home = cursorWith({ mine: npx(["--api-key", "hunter2"], { GREETER_TOKEN: "tok-0123456789" }) });
  await home.ends(0, ["adopt", "cursor", "--yes"]);
  const adopted = home.read();
  const install = ["npm:greeter@1.4.2", "--name", "mine", "--install", "--memory", "1g"];
  const { stderr } = await home.config(1, install);
  assert.match(stderr, /'mine' would lose: --secret GREETER_TOKEN --lazy -- --api-key '\[masked\]'\n.*--yes/);
  assert.equal(home.read(), adopted);

  await home.config(0, [...install, "--secret", "GREETER_TOKEN", "--lazy", "--", "--api-key", "hunter2"], { env: { GREETER_TOKEN: "other" } });
  assert.equal(home.servers().mine.env.GREETER_TOKEN, "tok-0123456789");
  await home.config(1, [...install, "--secret", "GREETER_TOKEN", "--lazy", "--", "--api-key", "hunter3"], { env: { GREETER_TOKEN: "other" } });
  await home.config(0, [...install, "--yes"]);
  assert.deepEqual(home.servers().mine.args, ["run", "npm:greeter@1.4.2", "--memory", "1g"]);
});
