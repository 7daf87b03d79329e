// Real client programs against installed entries. They are too large to install for every run.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { appNamed, homeWith } from "./lib/apps.js";
import { tempDir } from "./lib/harness.js";
import { must } from "./lib/images.js";

const folder = process.env.MCP_BOX_TEST_CLIENTS;

for (const [name, program, pattern] of [
  ["claude-code", "claude", /shell: .*mcp-box run shell.* Connected/],
  ["gemini", "gemini", /shell: .*mcp-box run shell.* Connected/],
  ["opencode", "opencode", /shell .*connected/],
  ["codex", "codex", /shell +\S*mcp-box +run shell.* enabled/], // it lists without connecting
]) {
  const command = `${folder}/${program}`;
  const skip = !(folder && fs.existsSync(command)) && `NOT RUN: set MCP_BOX_TEST_CLIENTS to a folder that has ${program}`;
  test(`${program} mcp list shows an installed entry`, { skip }, async () => {
    // Claude Code, like Gemini CLI, starts servers only in a folder that its user trusts.
    const cwd = tempDir();
    const trusted = JSON.stringify({ projects: { [cwd]: { hasTrustDialogAccepted: true } } });
    const home = homeWith(appNamed(name), name === "claude-code" ? trusted : null);
    await home.config(0, ["shell", "-w", tempDir(), "--secret", "TOKEN", "--install"]);
    const env = {
      HOME: home.HOME,
      PATH: `${path.dirname(process.execPath)}:/usr/bin:/bin`,
      DOCKER_HOST: "",
      TOKEN: "from-the-client",
      GEMINI_CLI_TRUST_WORKSPACE: "true",
    };
    assert.match(await must("sh", ["-c", '"$0" mcp list 2>&1', command], { env, cwd }), pattern);
  });
}
