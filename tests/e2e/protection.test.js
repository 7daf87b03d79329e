// Protected paths while a box runs: restarts, what is said, and the alerts.
import assert from "node:assert/strict";
import fs from "node:fs";
import { after, test } from "node:test";
import { connect, sdks, textOf } from "./lib/clients.js";
import { noContainers, proxyEngine } from "./lib/engine.js";
import { bash, box, start, tempDir, until } from "./lib/harness.js";
import { commit, git } from "./lib/projects.js";
import { assertRefused, callLine, defineServers, json, newestBox, puppet, records, session } from "./lib/puppet.js";

after(noContainers);

const read = (path) => fs.readFileSync(path, "utf8");
const run = (server, command) => server.text("run_command", { command });
const alerts = async (workspace) =>
  JSON.parse((await box(["doctor", "--json"])).stdout).filter(({ detail }) => detail.startsWith(workspace));

/** Its `.envrc` is "two" here, and "one" on the branch `one`. */
function repository() {
  const dir = tempDir({ ".envrc": "one" });
  commit(dir);
  git(dir, "branch", "one");
  commit(dir, { ".envrc": "two" });
  return dir;
}

function saveByRename(path, text) {
  fs.writeFileSync(`${path}.new`, text);
  fs.renameSync(`${path}.new`, path);
}

const ways = [
  ["run", sdks[0], (flags) => ["run", "shell", ...flags], "run_command"],
  ["run --lazy", sdks[1], (flags) => ["run", "shell", "--lazy", ...flags], "run_command"],
  ["serve", sdks[1], () => ["serve"], "mine__run_command"],
];
for (const [way, sdk, argsFor, name] of ways) {
  test(`after a checkout the next call finds the path protected: ${way}, ${sdk.name}`, async (t) => {
    const workspace = repository();
    const args = argsFor(["-w", workspace]);
    defineServers({ mine: { from: "shell", workspace } });
    if (way === "run --lazy") await (await connect(t, sdk, args)).close();
    const client = await connect(t, sdk, args);
    const call = async (command) => textOf(await client.callTool({ name, arguments: { command } }));
    assert.match(await call("cat .envrc"), /two/);
    git(workspace, "checkout", "one");
    const answer = await call("echo planted >.envrc");
    assert.match(answer, /Read-only file system[^]*restarted to protect \S+\/\.envrc[^]*\.envrc changed/);
    assert.equal(read(`${workspace}/.envrc`), "one");
    assert.doesNotMatch(await call("true"), /mcp-box:/);
  });
}

test("the new server gets the handshake; the ID, the log and the checkpoints go on", async (t) => {
  const workspace = tempDir({ ".envrc": "same" });
  const server = puppet(t, ["-w", workspace, "--checkpoint", "-e", "JOURNAL=/workspace/journal"]);
  await server.request("initialize", { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: "e2e", version: "1" } });
  server.send('{"jsonrpc":"2.0","method":"notifications/initialized"}');
  await server.request("resources/subscribe", { uri: "a:1" });
  const open = server.text("sleep", { ms: 500 });
  await until("the call", () => fs.existsSync(`${workspace}/journal`));
  // The next call is half sent when the file is replaced.
  const line = callLine(1, "seen");
  server.child.stdin.write(line.slice(0, 20));
  saveByRename(`${workspace}/.envrc`, "same");
  const [seen, note] = (await server.exchange(1, line.slice(20))).result.content;
  assert.equal(await open, "slept");
  assert.deepEqual(JSON.parse(seen.text), ["initialize", "notifications/initialized", "resources/subscribe", "seen"]);
  assert.match(note.text, /^mcp-box: the server was restarted[^\n]*$/);
  assert.equal((await server.close()).status, 0);
  assert.deepEqual((await records()).map(({ event }) => event), ["start", "call", "result", "warning", "call", "result", "exit"]);
  assert.deepEqual(await alerts(workspace), [], "the content is the same");
  const { id } = await newestBox();
  assert.equal((await box(["logs", id, "--verify"])).status, 0);
  assert.equal((await box(["undo", id])).status, 0);
  assert.deepEqual(fs.readdirSync(workspace), [".envrc"]);
});

test("what the user creates or names later is protected, and other edits restart nothing", async (t) => {
  const workspace = repository();
  fs.mkdirSync(`${workspace}/hooks`);
  const server = session(t, ["shell", "-w", workspace]);
  await run(server, "touch /tmp/kept");
  git(workspace, "config", "user.name", "b");
  fs.appendFileSync(`${workspace}/.envrc`, "more");
  assert.doesNotMatch(await run(server, "ls /tmp/kept; touch .git/config"), /No such file|mcp-box: the server was/);
  git(workspace, "config", "core.hooksPath", "hooks");
  fs.mkdirSync(`${workspace}/a/b/.vscode`, { recursive: true });
  const answer = await run(server, "touch hooks/pre-commit a/b/.vscode/tasks.json");
  assert.equal(answer.match(/Read-only file system/g).length, 2, answer);
});

test("what the box creates is in the result, and in ps and doctor until it is dismissed", async (t) => {
  const workspace = tempDir();
  const server = session(t, ["shell", "-w", workspace]);
  const first = await run(server, "mkdir -p .claude a/.git; echo 1 >.claude/settings.json");
  assert.match(first, /mcp-box: tell the user: \S+\/\.claude appeared[^]*\/a\/\.git appeared/);
  assert.doesNotMatch(await run(server, "touch .claude/settings.json a/.git/HEAD"), /mcp-box:|Read-only/);
  assert.match(await run(server, "echo 2 >.claude/settings.json"), /\/\.claude changed/);
  const paths = [`${workspace}/.claude`, `${workspace}/a/.git`];
  assert.deepEqual((await json(["ps", "--json"]))[0].alerts.sort(), paths);

  assert.equal((await box(["dismiss", paths[0]])).stdout, `${paths[0]}\n`);
  assert.match(await run(server, "echo 3 >.claude/settings.json"), /Read-only file system/);
  await server.close();
  assert.match((await box(["ps"])).stderr, /warning: \S+\/a\/\.git appeared during a call to shell-.*mcp-box dismiss/);
  assert.deepEqual((await alerts(workspace)).map(({ status, fix }) => [status, fix]), [["problem", `look at it, then run \`mcp-box dismiss ${paths[1]}\``]]);
  assert.equal((await box(["dismiss", "."], { cwd: workspace })).status, 0);
  assertRefused(await box(["dismiss", workspace]), 1, /there is no alert for/);
});

test("a restart takes neither the spec nor a moved mount anew", async (t) => {
  const [workspace, first, second] = [tempDir({ ".envrc": "" }), tempDir(), tempDir()];
  const link = `${tempDir()}/link`;
  fs.symlinkSync(first, link);
  const entry = (value) => ({ from: "shell", workspace, mounts: [`${link}:/other`], env: { WHICH: value } });
  defineServers({ mine: entry("old") });
  const server = session(t, ["mine"]);
  await run(server, "true");
  defineServers({ mine: entry("new") });
  saveByRename(`${workspace}/.envrc`, "");
  assert.match(await run(server, "echo is $WHICH"), /is old[^]*restarted/);
  fs.rmSync(link);
  fs.symlinkSync(second, link);
  const open = server.call("run_command", { command: "touch began; sleep 0.5" });
  await until("the call", () => fs.existsSync(`${workspace}/began`));
  saveByRename(`${workspace}/.envrc`, "");
  assert.match((await server.call("run_command", { command: "true" })).error.message, /cannot be protected again: the folder for \/other is now/);
  assert((await open).result);
  assert.equal((await server.child.ended).status, 125);
});

test("a box whose engine leaves a protected path writable does not start", async (t) => {
  const create = (_, host) => (host.Mounts = host.Mounts.filter(({ Target }) => Target !== "/workspace/.git"));
  const { env } = await proxyEngine(t, { create });
  assertRefused(await bash("touch .git/hook", ["-w", tempDir({ ".git/config": "" })], { env }), 125, /\/workspace\/\.git is not read-only in the box/);
});

test("the init notices a lost mount, which a command can only be warned of", async () => {
  const workspace = tempDir({ ".envrc": "" });
  const child = start(["run", "shell", "-w", workspace, "--", "bash", "-c", "echo up; read; echo planted >.envrc"]);
  await until("the command", () => child.output() === "up\n");
  saveByRename(`${workspace}/.envrc`, "");
  await until("the warning", () => /\.envrc is no longer read-only/.test(child.errors));
  child.stdin.end("\n");
  assert.match((await child.ended).stderr, /\.envrc changed while the box could write there/);
});
