// `adopt`: a client's servers move into boxes, and back.
import assert from "node:assert/strict";
import fs from "node:fs";
import { after, test } from "node:test";
import { appNamed, apps, homeWith, launchEntry, serversIn } from "./lib/apps.js";
import { textOf } from "./lib/clients.js";
import { binary, box, launch, tempDir } from "./lib/harness.js";
import { startMock } from "./lib/remote.js";
import { buildSettings, forget, nodeServer, npmRegistry, pythonIndex, pythonServer, shellServer, wheel } from "./lib/sources.js";

const registry = await npmRegistry();
const index = await pythonIndex();
const settings = { ...buildSettings, npm_config_registry: `http://${registry.host}`, PIP_INDEX_URL: `http://${index.host}/simple` };
const report = `JSON.stringify({ token: [...(process.env.GREETER_TOKEN ?? "")].reverse().join(""), mode: process.env.MODE,
  files: process.argv.slice(2).map((dir) => require("fs").readdirSync(dir)) })`;
registry.publish({ name: "greeter", version: "1.4.2", bin: "main.js" }, {
  "main.js": `#!/usr/bin/env node\nconsole.error("mode", process.env.MODE);\nif (process.env.MODE === "crash") process.exit(3);\n//${nodeServer(report)}`,
});
index.files.set(...wheel("hello", "2.0", { "hello.py": pythonServer('" ".join(sys.argv[1:])') }, { script: "hello" }));
after(() => forget(/greeter|hello|shell-|server-postgres|\/dir\//));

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
    "evil\u001b[2J\nname": { url: "https://remote.example/?key=hunter2hunter2" },
  });
  const before = home.read();
  const asked = registry.requests.length;
  const { stdout } = await home.ends(0, ["adopt", "cursor", "--dry-run"]);
  assert.match(stdout, new RegExp(`files\n.*npm:greeter.*\n +mount +${folder} \\(writable\\)\n +network +allowlist: localhost:5432; you are asked about any other host\n +secrets +DB_URL\n +variables +MODE\n`));
  assert.match(stdout, /known\n.*\n +mount +nothing\n +network +allowlist: api.github.com, raw.githubusercontent.com\n/);
  assert.match(stdout, /everything stays as it is: refusing to mount/);
  assert.match(stdout, /files stays as it is: its name holds a NUL/);
  assert.doesNotMatch(stdout, /hunter2|\x1b|^name/m);
  const plans = JSON.parse((await home.ends(0, ["adopt", "--all", "--json"])).stdout);
  assert.deepEqual(plans.map(({ action }) => action), ["box", "box", "leave", "leave", "box"]);
  const needs = ["a value for GITHUB_PERSONAL_ACCESS_TOKEN"];
  assert.deepEqual(plans[1], { client: "cursor", name: "known", action: "box", reason: "it has not been tried yet", needs });
  for (const words of [[], ["--all", "cursor"], ["--all", "--scope", "nope"]]) await home.ends(2, ["adopt", ...words]);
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
  assert.match(stdout, /^node +boxed +it started with 1 tool, but was not called\ncrashes +left +it did not start/m);
  assert.match(stderr, /'crashes' stays as it is[^]*mode crash/);
  assert.doesNotMatch(stderr, /mode calm/);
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

test("a project's servers stay fit to commit, and get the project", async () => {
  const text = JSON.stringify({ mcpServers: { near: npx(["./docs"]), greeter: npx([], { LD_LIBRARY_PATH: "/opt/lib" }) } });
  const cwd = tempDir({ ".mcp.json": text, "docs/a": "" });
  const home = homeWith(appNamed("claude-code"), null, settings);
  assert.match((await home.ends(0, ["adopt", "claude-code"], { cwd })).stdout, /--scope project shows those/);
  const { stdout } = await home.ends(0, ["adopt", "claude-code", "--scope", "project", "--yes"], { cwd });
  assert.match(stdout, new RegExp(`greeter\n.*\n +mount +${cwd} \\(writable\\)`));
  const run = (...args) => ({ command: "mcp-box", args: ["run", "npm:greeter@1.4.2", ...args] });
  assert.deepEqual(JSON.parse(fs.readFileSync(`${cwd}/.mcp.json`, "utf8")).mcpServers, {
    near: run("--mount", "./docs:/workspace/docs:rw", "--ask", "--label", "near", "--lazy", "--", "/workspace/docs"),
    greeter: { ...run("--project", "--ask", "--lazy"), env: {} },
  });
  await home.ends(0, ["adopt", "--all", "--scope", "project", "--undo"], { cwd });
  assert.equal(fs.readFileSync(`${cwd}/.mcp.json`, "utf8"), text);
});

test("one run moves every client's servers, each answers a call, and one is amended", async (t) => {
  const [remote, api] = [await startMock(t), await startMock(t)];
  const code = tempDir({
    "server.js": nodeServer(`(require("fs").writeFileSync(process.env.STORE, process.argv[3]), require("child_process")
      .execFileSync("node", ["-e", "fetch(process.env.API).then((r) => console.log(r.status))"]).toString() + process.env.LATER)`),
  });
  const home = cursorWith({
    "My Notes": { command: "node", args: [`${code}/server.js`, "--api-key", "key-0123456789"], env: { API: api.url, STORE: "~/notes/new.json" } },
    hosted: { type: "http", url: `${remote.url}?token=tok-0123456789`, headers: { "X-Team": "${env:TEAM}" } },
    shell: { command: "ssh", args: ["there", "server"] },
  });
  const codex = `${home.HOME}/${appNamed("codex").file}`;
  const toml = `[mcp_servers.a]\nurl = '${remote.url}' # ours\nenabled = true\n\n[mcp_servers.a.http_headers]\nX-Api-Key = "key-9876543210"\n`;
  fs.cpSync(tempDir({ [appNamed("codex").file]: toml }), home.HOME, { recursive: true });
  const before = home.read();
  const env = { TEAM: "blue-team" };

  const { stdout } = await home.ends(0, ["adopt", "--all", "--yes"], { env });
  assert.match(stdout, /^cursor +My Notes +boxed .*\ncursor +hosted +boxed .*\ncursor +shell +left +it runs 'ssh'.*\ncodex +a +boxed /m);
  const amended = await home.ends(0, ["adopt", "cursor", "My Notes", "-e", "LATER=yes", "--yes", "--json"]);
  assert.deepEqual(JSON.parse(amended.stdout).map(({ action }) => action), ["box"]);
  const { "My Notes": notes, hosted } = home.servers();
  const { a } = serversIn(appNamed("codex"), fs.readFileSync(codex, "utf8"));
  assert.doesNotMatch([notes.args, hosted.args, a.args].join(), /0123456789|9876543210/);
  assert.deepEqual([hosted.url, hosted.type, a.url], [undefined, undefined, undefined]);

  assert.equal(await say(t, notes, home.HOME), "400\nyes");
  assert.equal(fs.readFileSync(`${home.HOME}/notes/new.json`, "utf8"), "key-0123456789");
  assert.match((await home.ends(0, ["ps"])).stdout, /^My-Notes-/m);
  const echo = async (entry) => (await launchEntry(t, entry, home.HOME)).callTool({ name: "echo" });
  await echo({ ...hosted, env: { ...hosted.env, HEADER_X_TEAM: hosted.env.HEADER_X_TEAM.replace("${env:TEAM}", "red-team") } });
  await echo(a);
  const [first, second] = remote.seen.filter(({ method }) => method === "tools/call");
  assert.deepEqual([first.url, first.headers["x-team"], second.headers["x-api-key"]], ["/mcp?token=tok-0123456789", "red-team", "key-9876543210"]);

  await home.ends(0, ["adopt", "--all", "--undo"]);
  assert.deepEqual([home.read(), fs.readFileSync(codex, "utf8")], [before, toml]);
});

test("a profile's trial call proves a server, or keeps it from being switched", async () => {
  const query = nodeServer('process.argv[2].includes("good") ? "1" : process.exit(1)').replaceAll('"say"', '"query"');
  registry.publish({ name: "@modelcontextprotocol/server-postgres", version: "0.0.1", bin: "main.js" }, { "main.js": query });
  const postgres = (url) => ({ command: "npx", args: ["@modelcontextprotocol/server-postgres@0.0.1", url] });
  const home = cursorWith({ good: postgres("postgres://localhost/good"), bad: postgres("postgres://localhost/bad") });
  const { stdout } = await home.ends(1, ["adopt", "cursor", "--yes"]);
  assert.match(stdout, /^good +boxed and proven +a call to query worked\nbad +left +its trial call to query failed/m);
  assert.deepEqual([home.servers().good.command, home.servers().bad.command], [binary, "npx"]);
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
  const home = cursorWith({ mine: npx(["--zone", "north"], { GREETER_TOKEN: "tok-0123456789" }) });
  await home.ends(0, ["adopt", "cursor", "--yes"]);
  const adopted = home.read();
  const install = ["npm:greeter@1.4.2", "--name", "mine", "--install", "--memory", "1g"];
  const { stderr } = await home.config(1, install);
  assert.match(stderr, /'mine' would lose: --secret GREETER_TOKEN .*--lazy -- --zone north\n.*--yes/);
  assert.equal(home.read(), adopted);

  await home.config(0, [...install, "--secret", "GREETER_TOKEN", "--ask", "--label", "mine", "--lazy", "--", "--zone", "north"], { env: { GREETER_TOKEN: "other" } });
  assert.equal(home.servers().mine.env.GREETER_TOKEN, "tok-0123456789");
  await home.config(1, [...install, "--secret", "GREETER_TOKEN", "--ask", "--label", "mine", "--lazy", "--", "--zone", "south"], { env: { GREETER_TOKEN: "other" } });
  await home.config(0, [...install, "--yes"]);
  assert.deepEqual(home.servers().mine.args, ["run", "npm:greeter@1.4.2", "--memory", "1g"]);
});
