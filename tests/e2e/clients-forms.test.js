// Each client's own form of an entry, YAML and lists, and clients on the Windows side of WSL.
import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { appNamed, apps, homeWith, launchEntry, moreApps, onlyAdds, serversIn, windows } from "./lib/apps.js";
import { textOf } from "./lib/clients.js";
import { binary, box, tempDir } from "./lib/harness.js";

const assertHas = (entry, members = {}) => assert.deepEqual(entry, { ...entry, ...members });

for (const app of moreApps)
  test(`${app.name}: an entry goes in, doctor counts it, it comes out, and one with a URL is printed`, async () => {
    const home = homeWith(app);
    const odd = `ODD=no: "quo'ted" é 😀 # [x]`;
    await home.config(0, ["shell", "-e", odd, "--install"]);
    const { shell, ...others } = home.servers();
    assertHas(shell, { ...app.local, [app.commandKey]: binary, args: ["run", "shell", "--env", odd] });
    assert.deepEqual(others, serversIn(app, app.sample));
    assert(onlyAdds(app.sample, home.read()), home.read());
    const doctor = await box(["doctor"], { env: { HOME: home.HOME }, cwd: tempDir() });
    assert.match(doctor.stdout, new RegExp(`${app.name} +1 of 2 servers`));
    await home.config(0, ["shell", "--remove"]);
    assert.equal(home.read(), app.sample);

    const { stdout } = await home.config(0, ["shell", "--http", "8123", "--no-token"]);
    assertHas(serversIn(app, stdout).shell, { ...app.remote, [app.urlKey]: "http://127.0.0.1:8123/mcp" });
    if (app.project === undefined) return;
    const printed = await home.config(0, ["shell", "--scope", "project"], { cwd: tempDir() });
    assert(printed.stderr.includes(`/${app.project};`), printed.stderr);
  });

test("help names every client", async () => {
  const known = (await box(["config", "shell", "--client", "none"])).stderr.match(/choose from ([-a-z, ]*[a-z])/)[1].split(", ");
  assert.deepEqual(known.toSorted(), [...apps, ...moreApps].map(({ name }) => name).sort());
  const help = (await box(["help", "config"])).stdout.split(/[\s,.]+/);
  assert.deepEqual(known.filter((name) => !help.includes(name)), []);
});

test("YAML and lists come back byte for byte, and an update keeps the user's members", async () => {
  const [goose, continues, vibe] = ["goose", "continue", "vibe"].map(appNamed);
  for (const [app, text] of [
    ...[goose, continues, vibe].map((app) => [app, `\uFEFF${app.sample.replaceAll("\n", "\r\n")}`]),
    [goose, "extensions:   # none yet"],
    [continues, "name: x\nmcpServers: []\n"],
    [vibe, "mcp_servers = []\n\n[tools]\n"],
  ]) {
    const home = homeWith(app, text);
    await home.config(0, ["shell", "sqlite", "--install"]);
    assert.deepEqual(Object.keys(home.servers()).slice(-2), ["shell", "sqlite"]);
    if (text.includes("\r")) assert.doesNotMatch(home.read(), /[^\r]\n/);
    await home.config(0, ["sqlite", "shell", "--remove"]);
    assert.equal(home.read(), text);
  }
  const home = homeWith(goose, "extensions:\n  shell:\n    cmd: mcp-box # mine\n    args:\n    - run\n    - shell\n    env_keys: [A]\n    timeout: 5\n");
  await home.config(0, ["shell", "--secret", "TOKEN", "--install"]);
  assertHas(home.servers().shell, { args: ["run", "shell", "--secret", "TOKEN"], env_keys: ["A", "TOKEN"], timeout: 5 });
  assert.match(home.read(), / # mine\n {4}args:\n {4}- run\n/);
});

test("a layout that cannot be kept is refused, with the text to paste", async () => {
  const goose = appNamed("goose");
  const text = "extensions: &all\n  a: {cmd: x}\nspare: *all\n";
  const home = homeWith(goose, text);
  const { stdout, stderr } = await home.config(1, ["shell", "--install"]);
  assert.match(stderr, /cannot be changed safely.*paste the text above/);
  assert.deepEqual([serversIn(goose, stdout).shell.args, home.read()], [["run", "shell"], text]);
  const shared = homeWith(goose, "extensions:\n  a: &a {cmd: npx, args: [greeter]}\n  b: {<<: *a}\n");
  const plan = await shared.ends(0, ["adopt", "goose", "--dry-run"]);
  assert.equal(plan.stdout.match(/cannot be changed safely.*`cmd: ".*` and `args: \["run","npm:greeter"/g)?.length, 2, plan.stdout);
});

test("Continue's new file has what it needs, and hides no older one; other versions' files are found", async () => {
  const app = appNamed("continue");
  const home = homeWith(app, null);
  await home.config(0, ["shell", "--install"]);
  assert.deepEqual(Object.keys(app.parse(home.read())), ["name", "version", "schema", "mcpServers"]);
  await home.config(0, ["shell", "--remove"]);
  assert(!fs.existsSync(home.file));
  const older = ".config/Code/User/globalStorage/saoudrizwan.claude-dev/settings/cline_mcp_settings.json";
  const env = { HOME: tempDir({ ".continue/config.json": "{}", [older]: "{}" }) };
  assert.match((await home.config(1, ["shell", "--install"], { env })).stderr, /would stop reading .*config\.json/);
  assert((await box(["config", "shell", "--client", "cline"], { env })).stderr.includes(older));
});

test("WSL: a desktop client's entry goes to Windows, starts through wsl.exe and carries its variables", async (t) => {
  const side = windows({ ".cursor/mcp.json": "{}" });
  const home = homeWith(appNamed("cursor"), null, side.env);
  const read = () => JSON.parse(fs.readFileSync(`${side.home}/.cursor/mcp.json`)).mcpServers;
  await home.config(0, ["shell", "--secret", "TOKEN", "--install"]);
  const { shell } = read();
  assert.deepEqual([shell.command, ...shell.args], ["wsl.exe", "-d", "Debian", "-e", binary, "run", "shell", "--secret", "TOKEN"]);
  assert(!fs.existsSync(home.file));
  const filled = { ...shell, command: `${side.programs}/wsl.exe`, env: { ...shell.env, TOKEN: "from-windows" } };
  const client = await launchEntry(t, filled, home.HOME);
  assert.match(textOf(await client.callTool({ name: "run_command", arguments: { command: "echo $TOKEN | rev" } })), /swodniw-morf/);

  Object.assign(shell.env, { MINE: "C:\\data", WSLENV: `OLD/u:${shell.env.WSLENV}` });
  fs.writeFileSync(`${side.home}/.cursor/mcp.json`, JSON.stringify({ mcpServers: { shell } }));
  await home.config(0, ["shell", "--secret", "TOKEN", "--data", "--install"]);
  assert.match(read().shell.env.WSLENV, /^OLD\/u:.*:TOKEN:MINE\/p$/);
  assert.match((await box(["doctor"], { env: { ...side.env, HOME: home.HOME } })).stdout, /cursor +every server in/);
  await home.config(0, ["shell", "--remove"]);
  assert.deepEqual(read(), {});
});

test("WSL: each client's side is chosen, and with no Windows home an entry is only printed", async () => {
  const store = "AppData/Local/Packages/Claude_pzs8sxrjxfjjc/LocalCache/Roaming/Claude";
  const side = windows({ [`${store}/x`]: "", ".kiro/settings/x": "", ".continue/x": "" });
  const env = { ...side.env, HOME: tempDir({ ".continue/x": "" }) };
  for (const [name, file] of [
    ["claude-desktop", `${side.home}/${store}/claude_desktop_config.json`],
    ["vscode", `${side.home}/AppData/Roaming/Code/User/mcp.json`],
    ["kiro", `${side.home}/.kiro/settings/mcp.json`],
    ["continue", `${env.HOME}/.continue/config.yaml`],
    ["codex", `${env.HOME}/.codex/config.toml`],
  ]) {
    const { stdout, stderr } = await box(["config", "shell", "--client", name], { env });
    assert(stderr.includes(`this goes in ${file};`), stderr);
    assert.equal(stdout.includes("wsl.exe"), file.startsWith(side.home));
  }
  const lost = homeWith(appNamed("claude-desktop"), null, { WSL_DISTRO_NAME: "Debian", USERPROFILE: `${side.home}/absent` });
  assert.equal(JSON.parse((await lost.config(0, ["shell"])).stdout).mcpServers.shell.command, "wsl.exe");
  assert.match((await lost.config(1, ["shell", "--install"])).stderr, /runs on Windows.*set USERPROFILE/);
});

test("WSL: the Windows home and its sensitive places are refused, and a project in it is not", async () => {
  const top = tempDir({ "me/.ssh/id": "", "me/.cursor/mcp.json": "", "me/AppData/Roaming/x": "", "me/code/x": "" });
  const mount = (path) => box(["config", "shell", "--mount", `${top}${path}:/m`], { env: { USERPROFILE: `${top}/me` } });
  for (const path of ["", "/me", "/me/.ssh", "/me/.cursor", "/me/AppData/Roaming"])
    assert.match((await mount(path)).stderr, /refusing to mount/, path);
  assert.equal((await mount("/me/code")).status, 0);
});
