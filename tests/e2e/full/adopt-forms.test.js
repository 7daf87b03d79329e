// `adopt` in clients that have YAML or lists, and on the Windows side of WSL.
import assert from "node:assert/strict";
import fs from "node:fs";
import { after, test } from "node:test";
import { appNamed, apps, homeWith, launchEntry, moreApps, windows } from "../lib/apps.js";
import { textOf } from "../lib/clients.js";
import { endpoint } from "../lib/endpoint.js";
import { binary, box, tempDir } from "../lib/harness.js";
import { buildSettings, forget, nodeServer, npmRegistry } from "../lib/sources.js";

const registry = await npmRegistry();
const settings = { ...buildSettings, npm_config_registry: `http://${registry.host}` };
registry.publish({ name: "former", version: "1.0.0", bin: "main.js" }, {
  "main.js": `#!/usr/bin/env node\n//${nodeServer('[...process.env.GREETER_TOKEN].reverse().join("")')}`,
});
after(() => forget(/former/));

const answer = async (t, entry, HOME, call = { name: "say" }) => textOf(await (await launchEntry(t, entry, HOME)).callTool(call));
const asUsual = (entry) => ({ command: entry.cmd ?? entry.command, args: entry.args, env: entry.envs ?? entry.env });

test("--all plans each client's entry once", async () => {
  const all = [...apps, ...moreApps];
  const HOME = tempDir(Object.fromEntries(all.map((app) => [app.file, app.sample])));
  const { stdout } = await box(["adopt", "--all", "--dry-run", "--json"], { env: { HOME }, cwd: tempDir() });
  const boxed = JSON.parse(stdout).filter(({ name, action }) => name === "greeter" && action === "box");
  assert.deepEqual(boxed.map(({ client }) => client).sort(), all.map(({ name }) => name).sort());
});

const remoteEntries = {
  goose: (url, header) => ["# Last", `  far:\n    enabled: true\n    type: streamable_http # c\n    name: far\n    uri: ${url}\n    headers:\n      Authorization: ${header}\n# Last`],
  continue: (url, header) => ["\nrules:", `  - url: ${url}\n    name: far\n    type: streamable-http\n    requestOptions:\n      headers: {Authorization: ${header}}\nrules:`],
  vibe: (url, header) => ["[tools.bash]", `[[mcp_servers]]\nname = "far"\ntransport = "streamable-http"\nurl = "${url}"\n[mcp_servers.auth]\ntype = "static"\nheaders = { Authorization = "${header}" }\n[tools.bash]`],
};

test("Goose, Continue and Vibe: a package and a URL answer after adopt, and undo restores every byte", async (t) => {
  const TOKEN = "f".repeat(32);
  const { port } = await endpoint(t, ["run", "shell", "--token", "env:TOKEN"], { env: { TOKEN } });
  for (const [name, remote] of Object.entries(remoteEntries)) {
    const app = appNamed(name);
    const text = app.sample.replace(/(- |, |\[")greeter/, "$1former").replace(...remote(`http://127.0.0.1:${port}/mcp`, `Bearer ${TOKEN}`));
    const home = homeWith(app, text, settings);
    await home.ends(0, ["adopt", name, "--yes"]);
    const { greeter, far } = home.servers();
    assert.deepEqual([asUsual(greeter).command, asUsual(far).command, far.url ?? far.uri], [binary, binary, undefined], home.read());
    assert.equal(far.type ?? far.transport ?? "stdio", "stdio");
    assert.match(await answer(t, asUsual(greeter), home.HOME), /9876543210-kot/);
    assert.match(await answer(t, asUsual(far), home.HOME, { name: "run_command", arguments: { command: "echo $((6*7))" } }), /42/);
    await home.ends(0, ["adopt", name, "--undo"]);
    assert.equal(home.read(), text);
  }
});

test("WSL: entries of Windows and of wsl.exe both come to start through wsl.exe, and go back", async (t) => {
  const env = { GREETER_TOKEN: "tok-0123456789" };
  const file = "AppData/Roaming/Claude/claude_desktop_config.json";
  const text = JSON.stringify({
    mcpServers: {
      native: { command: "cmd", args: ["/c", "npx", "-y", "former"], env },
      through: { command: "C:\\Windows\\System32\\wsl.exe", args: ["-e", "npx", "-y", "former"], env: { ...env, WSLENV: "GREETER_TOKEN" } },
      elsewhere: { command: "wsl", args: ["-d", "Other", "-e", "npx", "former"] },
    },
  });
  const side = windows({ [file]: text });
  const home = homeWith(appNamed("claude-desktop"), null, { ...settings, ...side.env });
  const read = () => fs.readFileSync(`${side.home}/${file}`, "utf8");
  await home.ends(0, ["adopt", "claude-desktop", "--yes"]);
  const { native, through, elsewhere } = JSON.parse(read()).mcpServers;
  assert.deepEqual(elsewhere, JSON.parse(text).mcpServers.elsewhere);
  for (const entry of [native, through]) {
    assert.deepEqual([entry.command, ...entry.args.slice(0, 5)], ["wsl.exe", "-d", "Debian", "-e", binary, "run"]);
    assert.match(await answer(t, { ...entry, command: `${side.programs}/wsl.exe` }, home.HOME), /9876543210-kot/);
  }
  await home.ends(0, ["adopt", "claude-desktop", "--undo"]);
  assert.equal(read(), text);
});
