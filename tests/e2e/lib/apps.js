// The AI clients' files, as the tests know them: apart from the product's own table and parsers.
import assert from "node:assert/strict";
import fs from "node:fs";
import JSON5 from "json5";
import { parse as parseToml } from "smol-toml";
import { connect, sdks } from "./clients.js";
import { box, tempDir } from "./harness.js";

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
  sample: fs.readFileSync(new URL(`../fixtures/clients/${name}`, import.meta.url), "utf8"),
  ...app,
}));

export const appNamed = (name) => apps.find((app) => app.name === name);

export const serversIn = (app, text) =>
  JSON.parse(JSON.stringify(app.keys.reduce((at, key) => at[key], app.parse(text.replace(/^\uFEFF/, "")))));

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
