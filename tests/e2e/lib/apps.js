// The AI clients' files, as the tests know them: apart from the product's own table and parsers.
import assert from "node:assert/strict";
import fs from "node:fs";
import JSON5 from "json5";
import { parse as parseToml } from "smol-toml";
import { parse as parseYaml } from "yaml";
import { connect, sdks } from "./clients.js";
import { box, tempDir } from "./harness.js";

const sampleOf = (name) => fs.readFileSync(new URL(`../fixtures/clients/${name}`, import.meta.url), "utf8");

export const apps = Object.entries({
  "claude-desktop": { file: ".config/Claude/claude_desktop_config.json", parse: JSON.parse },
  "claude-code": { file: ".claude.json", project: ".mcp.json", parse: JSON.parse },
  cursor: { file: ".cursor/mcp.json", project: ".cursor/mcp.json", parse: JSON.parse },
  vscode: { file: ".config/Code/User/mcp.json", project: ".vscode/mcp.json", keys: ["servers"] },
  windsurf: { file: ".codeium/windsurf/mcp_config.json", parse: JSON.parse },
  zed: { file: ".config/zed/settings.json", project: ".zed/settings.json", keys: ["context_servers"] },
  codex: { file: ".codex/config.toml", project: ".codex/config.toml", keys: ["mcp_servers"], parse: parseToml },
  gemini: { file: ".gemini/settings.json", project: ".gemini/settings.json" },
  opencode: { file: ".config/opencode/opencode.json", project: "opencode.json", keys: ["mcp"] },
  openclaw: { file: ".openclaw/openclaw.json", keys: ["mcp", "servers"] },
}).map(([name, app]) => ({
  name,
  keys: ["mcpServers"],
  parse: JSON5.parse,
  sample: sampleOf(name),
  ...app,
}));

const http = { type: "http" };
const greeter = { command: "npx", args: ["-y", "greeter"], env: { GREETER_TOKEN: "tok-0123456789" } };

/** The clients that no test starts a box for. `local` and `remote` are members that each kind of entry needs. */
export const moreApps = Object.entries({
  "vscode-insiders": { file: ".config/Code - Insiders/User/mcp.json", keys: ["servers"], remote: http },
  "vscode-server": { file: ".vscode-server/data/User/mcp.json", keys: ["servers"], remote: http },
  "amazon-q": { file: ".aws/amazonq/mcp.json", project: ".amazonq/mcp.json", remote: http },
  amp: { file: ".config/amp/settings.json", project: ".amp/settings.json", keys: ["amp.mcpServers"] },
  antigravity: { file: ".gemini/config/mcp_config.json", project: ".agents/mcp_config.json", urlKey: "serverUrl" },
  cline: { file: ".cline/data/settings/cline_mcp_settings.json", remote: { type: "streamableHttp" } },
  continue: {
    file: ".continue/config.yaml", project: ".continue/mcpServers/mcp-box.yaml", parse: parseYaml, sample: sampleOf("continue"),
    remote: { type: "streamable-http" },
  },
  copilot: { file: ".copilot/mcp-config.json", project: ".github/mcp.json", local: { type: "stdio", tools: ["*"] }, remote: http },
  crush: { file: ".config/crush/crush.json", project: ".crush.json", keys: ["mcp"], local: { type: "stdio" }, remote: http },
  devin: { file: ".config/devin/mcp_config.json", project: ".devin/mcp_config.json" },
  factory: { file: ".factory/mcp.json", project: ".factory/mcp.json", remote: http },
  goose: {
    file: ".config/goose/config.yaml", keys: ["extensions"], parse: parseYaml, sample: sampleOf("goose"), commandKey: "cmd",
    local: { name: "shell", type: "stdio", enabled: true }, remote: { type: "streamable_http", enabled: true }, urlKey: "uri",
  },
  junie: { file: ".junie/mcp/mcp.json", project: ".junie/mcp/mcp.json" },
  kimi: { file: ".kimi/mcp.json" },
  "kimi-code": { file: ".kimi-code/mcp.json", project: ".kimi-code/mcp.json" },
  kiro: { file: ".kiro/settings/mcp.json", project: ".kiro/settings/mcp.json" },
  "lm-studio": { file: ".lmstudio/mcp.json" },
  qwen: { file: ".qwen/settings.json", project: ".qwen/settings.json", urlKey: "httpUrl" },
  roo: {
    file: ".config/Code/User/globalStorage/rooveterinaryinc.roo-cline/settings/mcp_settings.json", project: ".roo/mcp.json",
    remote: { type: "streamable-http" },
  },
  trae: { file: ".config/Trae/User/mcp.json", project: ".trae/mcp.json" },
  vibe: {
    file: ".vibe/config.toml", project: ".vibe/config.toml", keys: ["mcp_servers"], parse: parseToml, sample: sampleOf("vibe"),
    local: { transport: "stdio" }, remote: { transport: "streamable-http" },
  },
  warp: { file: ".warp/.mcp.json", project: ".warp/.mcp.json" },
}).map(([name, { keys = ["mcpServers"], ...app }]) => ({
  name,
  keys,
  parse: JSON.parse,
  sample: JSON.stringify({ [keys[0]]: { greeter } }, null, 2),
  commandKey: "command",
  urlKey: "url",
  ...app,
}));

export const appNamed = (name) => [...apps, ...moreApps].find((app) => app.name === name);

/** As an object by name, also for a client that has a list. */
export function serversIn(app, text) {
  const servers = JSON.parse(JSON.stringify(app.keys.reduce((at, key) => at[key], app.parse(text.replace(/^\uFEFF/, "")))));
  return Array.isArray(servers) ? Object.fromEntries(servers.map((entry) => [entry.name ?? entry.uses, entry])) : servers;
}

/** Whether `after` is `before` with text added, and none changed. */
export function onlyAdds(before, after) {
  let at = 0;
  for (const character of after) if (before.startsWith(character, at)) at += character.length;
  return at === before.length;
}

/** A home folder whose file for `app` holds `text`, or is absent if that is null. */
export function homeWith(app, text = app.sample, settings = {}) {
  const HOME = tempDir(text === null ? {} : { [app.file]: text });
  const file = `${HOME}/${app.file}`;
  const read = () => fs.readFileSync(file, "utf8");
  /** Runs mcp-box there, which has to end with `status`. */
  async function ends(status, args, { env, ...options } = {}) {
    const result = await box(args, { env: { ...settings, HOME, ...env }, ...options });
    assert.equal(result.status, status, `mcp-box ${args.join(" ")}\n${result.stdout}${result.stderr}`);
    return result;
  }
  const config = (status, args, options) => ends(status, ["config", "--client", app.name, ...args], options);
  return { HOME, file, read, ends, config, servers: () => serversIn(app, read()) };
}

/** Starts an entry as a desktop client would: from /, with only HOME and the entry's own variables. */
export function launchEntry(t, entry, HOME) {
  const [command, ...args] = [entry.command, entry.args ?? []].flat();
  return connect(t, sdks[0], args, { command, env: { DOCKER_HOST: "", HOME, ...(entry.env ?? entry.environment) } });
}

/** WSL's Windows side: a folder stands for its home, and scripts for cmd.exe and wsl.exe. */
export function windows(files = {}) {
  const home = tempDir(files);
  const programs = tempDir({
    "cmd.exe": `#!/bin/sh\nprintf 'USERPROFILE=%s\\r\\n' '${home}'\n`,
    "wsl.exe": `#!${process.execPath}
      const names = ["HOME", ...process.env.WSLENV.split(":")];
      const env = Object.fromEntries(names.map((name) => [name, process.env[name]]));
      const [command, ...args] = process.argv.slice(process.argv.indexOf("-e") + 1);
      require("child_process").spawnSync(command, args, { env, stdio: "inherit" });`,
  });
  for (const name of fs.readdirSync(programs)) fs.chmodSync(`${programs}/${name}`, 0o755);
  return { home, programs, env: { WSL_DISTRO_NAME: "Debian", PATH: `${programs}:${process.env.PATH}` } };
}
