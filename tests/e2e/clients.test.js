// `config --client`: entries go into each client's file, work from there, and come out again.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import net from "node:net";
import path from "node:path";
import { test } from "node:test";
import { appNamed, apps, homeWith, launchEntry, onlyAdds, serversIn } from "./lib/apps.js";
import { textOf } from "./lib/clients.js";
import { binary, box, launch, start, tempDir, until } from "./lib/harness.js";

const cursor = appNamed("cursor");
const echo = async (client, command, name = "run_command") => textOf(await client.callTool({ name, arguments: { command } }));

for (const app of apps) {
  test(`${app.name}: install, launch, install again and remove`, async (t) => {
    const home = homeWith(app);
    const workspace = tempDir({ "a file": "" });
    const odd = `"quo'ted" \\ é 😀 # //`;
    const args = ["shell", "-w", path.basename(workspace), "-e", `ODD=${odd}`, "--install"];
    const options = { cwd: path.dirname(workspace) };
    await home.config(0, args, options);
    const installed = home.read();
    const { shell, ...others } = home.servers();
    assert.deepEqual(others, serversIn(app, app.sample));
    assert(onlyAdds(app.sample, installed), installed);

    const answer = await echo(await launchEntry(t, shell, home.HOME), 'ls /workspace; echo "$ODD"');
    assert(answer.includes(`a file\n${odd}`), answer);

    const { ino } = fs.statSync(home.file);
    assert.match((await home.config(0, args, options)).stderr, /is already in/);
    assert.deepEqual([home.read(), fs.statSync(home.file).ino], [installed, ino]);
    await home.config(0, ["shell", "--remove"]);
    assert.equal(home.read(), app.sample);
  });
}

test("a BOM, CRLF, empty files and missing sections all come back byte for byte", async () => {
  const windows = (app) => [app, `\uFEFF${app.sample.replaceAll("\n", "\r\n")}`];
  const bare = ["", "{}", "{ }\n", '{"mcpServers": {\n}}', '{\n  "other": 1\n}\n', "// nothing yet"];
  for (const [app, text] of [
    ...["claude-desktop", "zed", "codex"].map(appNamed).map(windows),
    ...bare.map((text) => [appNamed("gemini"), text]),
    [appNamed("codex"), "model = 'x'"],
    [appNamed("openclaw"), "{mcp: {}}"],
  ]) {
    const home = homeWith(app, text);
    await home.config(0, ["shell", "--install"]);
    await home.config(0, ["sqlite", "--install"]);
    assert.deepEqual(Object.keys(home.servers()).slice(-2), ["shell", "sqlite"]);
    if (text.includes("\r")) assert.doesNotMatch(home.read(), /[^\r]\n/);
    await home.config(0, ["shell", "--remove"]);
    await home.config(0, ["sqlite", "--remove"]);
    assert.equal(home.read(), text);
  }
});

test("a file that was made for the entry is private, and goes with it", async () => {
  const home = homeWith(appNamed("windsurf"), null);
  await home.config(0, ["shell", "sqlite", "--install"]);
  assert.equal(fs.statSync(home.file).mode & 0o777, 0o600);
  await home.config(0, ["sqlite", "shell", "--remove"]);
  assert(!fs.existsSync(`${home.HOME}/.codeium`));
  assert.match((await home.config(0, ["shell", "--remove"])).stderr, /is not in/);
});

test("the mode and a symlink stay, and the backup is private", async () => {
  const home = homeWith(cursor);
  const real = `${tempDir()}/dotfile`;
  fs.renameSync(home.file, real);
  fs.chmodSync(real, 0o664);
  fs.symlinkSync(real, home.file);
  const { stderr } = await home.config(0, ["shell", "--install"]);
  assert.deepEqual([fs.readlinkSync(home.file), fs.statSync(real).mode & 0o777], [real, 0o664]);
  assert(home.servers().shell);
  assert.deepEqual(fs.readdirSync(path.dirname(real)), ["dotfile"]);
  const folder = stderr.match(/as it was is in (.*)/)[1];
  const [backup] = fs.readdirSync(folder).map((name) => `${folder}/${name}`);
  assert.deepEqual([fs.readFileSync(backup, "utf8"), fs.statSync(backup).mode & 0o777], [cursor.sample, 0o600]);
});

test("an update keeps what the user added to the entry, and a removal what the client wrote", async () => {
  const home = homeWith(cursor, "{}");
  await home.config(0, ["shell", "--secret", "TOKEN", "--install"]);
  const { shell } = home.servers();
  assert.equal(shell.env.TOKEN, "${env:TOKEN}");
  const mine = { ...shell, disabled: true, env: { ...shell.env, TOKEN: "mine" } };
  fs.writeFileSync(home.file, JSON.stringify({ mcpServers: { shell: mine }, later: 1 }));
  await home.config(0, ["shell", "--secret", "TOKEN", "--data", "--install"]);
  assert.deepEqual(home.servers().shell, { ...mine, args: [...shell.args, "--data"] });
  await home.config(0, ["shell", "--remove"]);
  assert.equal(home.read(), '{"mcpServers":{},"later":1}');
});

test("installs at the same time all land", async () => {
  const home = homeWith(cursor, "{}");
  await Promise.all([..."abcde"].map((name) => home.config(0, ["shell", "--name", name, "--install"])));
  assert.deepEqual(Object.keys(home.servers()).sort(), [..."abcde"]);
});

test("what cannot be done is refused with the fix, and the file stays", async () => {
  for (const [text, args, pattern, options] of [
    ['{"mcpServers": {"a": 1 "b": "tok-secret"}}', [], /line 1, column 24: a comma.*; mend that/],
    [Buffer.from("\uFEFF{}", "utf16le"), [], /UTF-16/],
    ['{"mcpServers": []}', [], /'mcpServers' is not an object/],
    [cursor.sample, ["--name", "greeter"], /not in a box; choose another name/],
    ["{}", ["-e", "A=${b}"], /would take part of .* for a variable/],
    ["{}", ["--mount", "~"], /refusing to mount/],
    ["{}", [], /nothing was installed: no container engine/, { env: { DOCKER_HOST: `unix://${tempDir()}/none` } }],
  ]) {
    const home = homeWith(cursor, text);
    const { stderr } = await home.config(1, ["shell", "--install", ...args], options);
    assert.match(stderr, pattern);
    assert.doesNotMatch(stderr, /tok-secret/);
    assert.deepEqual(fs.readFileSync(home.file), Buffer.from(text));
  }
  const home = homeWith(cursor);
  assert.match((await home.config(1, ["greeter", "--remove"])).stderr, /does not run mcp-box/);
  fs.chmodSync(home.file, 0o444);
  assert.match((await home.config(1, ["shell", "--install"])).stderr, /read-only.*Home Manager/);
  assert.equal(home.read(), cursor.sample);
  assert.match((await home.ends(2, ["config", "shell", "--client", "emacs"])).stderr, /choose from claude-desktop/);
  assert.match((await home.ends(2, ["config", "shell", "--install"])).stderr, /--client/);
  assert.match((await home.ends(2, ["config", "shell", "--client", "windsurf", "--scope", "project"])).stderr, /no project scope/);
});

test("a project's entry names nothing of this machine, and works in a teammate's checkout", async (t) => {
  const bin = tempDir();
  fs.symlinkSync(binary, `${bin}/mcp-box`);
  for (const app of apps.filter(({ project }) => project)) {
    const cwd = tempDir({ "docs/hello": "" });
    await homeWith(app, null).config(0, ["shell", "--mount", "docs:/docs", "--scope", "project", "--install"], { cwd });
    const text = fs.readFileSync(`${cwd}/${app.project}`, "utf8");
    assert.doesNotMatch(text, /mcp-box-e2e|DOCKER_HOST|"\//);
    if (!["claude-code", "vscode"].includes(app.name)) continue;

    const checkout = tempDir({ "docs/theirs": "" });
    const { command, args } = serversIn(app, text.replaceAll("${workspaceFolder}", checkout)).shell;
    const words = [...args, "--", "ls", "/docs"];
    const child = launch(command, words, { cwd: app.name === "vscode" ? "/" : checkout, env: { PATH: bin, HOME: tempDir() } });
    t.after(() => child.kill());
    assert.equal((await child.ended).stdout, "theirs\n");
  }
});

test("a project's entry refuses what others lack, and a link out of the project", async () => {
  const home = homeWith(cursor);
  fs.cpSync(tempDir({ "mcp-box/servers.yaml": "version: 1\nservers: { mine: { from: shell } }" }), `${home.HOME}/.config`, { recursive: true });
  const cwd = tempDir({ "mcp-box.yaml": "version: 1\nservers: { ours: { from: shell } }" });
  const inProject = (status, ...args) => home.config(status, ["--scope", "project", ...args], { cwd });
  assert.match((await inProject(1, "shell", "-w", tempDir())).stderr, /would not hold on another machine/);
  assert.match((await inProject(1, "mine")).stderr, /your own settings/);
  assert.match((await inProject(1, "shell", "-e", "API_KEY=k")).stderr, /gets committed; use --secret/);
  const argsOf = async (...args) => Object.values(JSON.parse((await inProject(0, ...args)).stdout).mcpServers)[0].args;
  assert.deepEqual(await argsOf("shell", "--secret", "K=file:~/k"), ["run", "shell", "--secret", "K=file:~/k"]);
  assert.deepEqual(await argsOf("-f", "mcp-box.yaml", "--gateway"), ["serve", "-f", "${workspaceFolder}/mcp-box.yaml"]);
  fs.symlinkSync(`${home.HOME}/.cursor`, `${cwd}/.cursor`);
  assert.match((await inProject(1, "shell", "--install")).stderr, /leads out of the project/);
  assert.equal(home.read(), cursor.sample);
});

test("an entry carries moved XDG folders, and names a link rather than the versioned file", async (t) => {
  const prefix = tempDir({ "Cellar/mcp-box/1/keep": "", "bin/keep": "" });
  fs.copyFileSync(binary, `${prefix}/Cellar/mcp-box/1/mcp-box`);
  fs.symlinkSync("../Cellar/mcp-box/1/mcp-box", `${prefix}/bin/mcp-box`);
  const XDG_CONFIG_HOME = tempDir({ "mcp-box/servers.yaml": "version: 1\nservers: { mine: { from: shell, env: { A: moved } } }" });
  const HOME = tempDir();
  const print = (PATH) =>
    launch(`${prefix}/bin/mcp-box`, ["config", "--gateway"], { env: { HOME, PATH, XDG_CONFIG_HOME, MCP_BOX_SOURCE: "docker", XDG_CACHE_HOME: `${HOME}/.cache` } }).ended;
  assert.match((await print("")).stderr, /goes away after an upgrade/);
  const entry = JSON.parse((await print(`${prefix}/Cellar/mcp-box/1:${prefix}/bin`)).stdout).mcpServers["mcp-box"];
  assert.deepEqual(entry, {
    command: `${prefix}/bin/mcp-box`,
    args: ["serve"],
    env: { DOCKER_HOST: process.env.DOCKER_HOST, MCP_BOX_SERVE_NAME_MAX: "50", MCP_BOX_SOURCE: "docker", XDG_CONFIG_HOME },
  });
  assert.match(await echo(await launchEntry(t, entry, HOME), "echo $A", "mine__run_command"), /moved/);
});

test("each client's other files and sections are found", async () => {
  const opencode = homeWith(appNamed("opencode"), '{"mcp": {"servers": {}}}');
  fs.renameSync(opencode.file, `${opencode.file}c`);
  await opencode.config(0, ["shell", "--install"]);
  assert.equal(JSON.parse(fs.readFileSync(`${opencode.file}c`, "utf8")).mcp.servers.shell.type, "local");

  const CODEX_HOME = tempDir();
  await homeWith(appNamed("codex")).config(0, ["shell", "--secret", "K", "--install"], { env: { CODEX_HOME } });
  assert.deepEqual(serversIn(appNamed("codex"), fs.readFileSync(`${CODEX_HOME}/config.toml`, "utf8")).shell.env_vars, ["K"]);

  const claude = homeWith(appNamed("claude-code"));
  const cwd = tempDir();
  await claude.config(0, ["shell", "--scope", "local", "--install"], { cwd });
  assert.equal(JSON.parse(claude.read()).projects[cwd].mcpServers.shell.command, binary);
  await claude.config(0, ["shell", "--scope", "local", "--remove"], { cwd });
  assert.equal(claude.read(), appNamed("claude-code").sample);
});

test("a shell reads the `claude mcp add` line back as the entry's own words", async () => {
  const odd = "A=it's \"$(id)\" `id` \\ * ;\n!é";
  const words = ["config", "shell", "--client", "claude-code", "-e", odd, "--", "-x", ""];
  const { stdout, stderr } = await box(words, { env: { MCP_BOX_SOURCE: "" } });
  const { command, args } = JSON.parse(stdout).mcpServers.shell;
  const script = `claude() { printf '%s\\0' "$@"; }; ${stderr.slice(stderr.indexOf("claude mcp add"))}`;
  assert.deepEqual(execFileSync("/bin/sh", ["-c", script]).toString().split("\0").slice(0, -1), [
    ...["mcp", "add", "--env", `DOCKER_HOST=${process.env.DOCKER_HOST}`, "--transport", "stdio", "--scope", "user"],
    ...["shell", "--", command, ...args],
  ]);
  assert(args.includes(odd));
});

test("run waits for a desktop engine that is still starting, but not for ever", async (t) => {
  const socket = `${tempDir()}/engine`;
  const env = { HOME: tempDir({ ".docker/desktop/keep": "" }), DOCKER_HOST: `unix://${socket}` };
  const args = ["run", "shell", "--", "echo", "up"];
  const gaveUp = await box(args, { env: { ...env, MCP_BOX_ENGINE_WAIT: "1" } });
  assert.equal(gaveUp.status, 125);
  assert.match(gaveUp.stderr, /waiting up to 1 s[^]*no container engine is running/);
  assert.doesNotMatch((await box(args, { env: { ...env, HOME: tempDir() } })).stderr, /waiting/);

  // Docker Desktop listens, and answers with errors, before its engine is up.
  let asked = 0;
  const starting = net.createServer((peer) => {
    asked++;
    peer.on("error", () => {}).once("data", () => peer.end("HTTP/1.1 503 Starting\r\nContent-Length: 0\r\n\r\n"));
  });
  const child = start(args, { env });
  t.after(() => child.kill());
  await until("the wait to start", () => child.errors.includes("waiting up to"));
  starting.listen(socket);
  await until("it to ask again", () => asked > 2);
  await new Promise((resolve) => starting.close(resolve));
  fs.symlinkSync(new URL(process.env.DOCKER_HOST).pathname, socket);
  const { status, stdout } = await child.ended;
  assert.deepEqual([status, stdout], [0, "up\n"]);
});

test("an update says what it drops, and asks before it stops passing on the entry's own token", async () => {
  const entry = (...args) => ({ command: binary, args: ["run", "shell", ...args], env: { TOKEN: "hunter2" } });
  const mcpServers = { plain: entry("--allow-host", "a.example"), keyed: entry("--secret", "TOKEN") };
  const home = homeWith(cursor, JSON.stringify({ mcpServers }));
  assert.match((await home.config(0, ["shell", "--name", "plain", "--install"])).stderr, /no longer has: --allow-host a.example\n/);
  assert.match((await home.config(1, ["shell", "--name", "keyed", "--install"])).stderr, /would lose: --secret TOKEN\n/);
  assert.deepEqual(home.servers().keyed, mcpServers.keyed);
});

test("an update keeps the variables that Codex was told to pass on", async () => {
  const home = homeWith(appNamed("codex"), `[mcp_servers.shell]\ncommand = "mcp-box"\nargs = ["run", "shell"]\nenv_vars = ["MINE"]\n`);
  await home.config(0, ["shell", "-e", "MODE", "--install"], { env: { MODE: "x" } });
  assert.deepEqual(home.servers().shell.env_vars, ["MINE", "MODE"]);
});

test("a gateway that is there already keeps its tools' names", async () => {
  const home = homeWith(cursor, JSON.stringify({ mcpServers: { "mcp-box": { command: binary, args: ["serve"] } } }));
  fs.mkdirSync(`${home.HOME}/.config/mcp-box`, { recursive: true });
  fs.writeFileSync(`${home.HOME}/.config/mcp-box/servers.yaml`, "version: 1\nservers: {a: {from: shell}}");
  await home.config(0, ["--gateway", "--install"]);
  assert.equal(home.servers()["mcp-box"].env.MCP_BOX_SERVE_NAME_MAX, undefined);
});
