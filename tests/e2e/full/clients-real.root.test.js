// Real client programs against installed entries. They are too large to install for every run.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { appNamed, homeWith } from "../lib/apps.js";
import { endpoint } from "../lib/endpoint.js";
import { box, tempDir } from "../lib/harness.js";
import { must } from "../lib/images.js";

const folder = process.env.MCP_BOX_TEST_CLIENTS;
const lacks = (program) => !(folder && fs.existsSync(`${folder}/${program}`)) && `NOT RUN: set MCP_BOX_TEST_CLIENTS to a folder that has ${program}`;

for (const [name, program, pattern] of [
  ["claude-code", "claude", /shell: .*mcp-box run shell.* Connected/],
  ["gemini", "gemini", /shell: .*mcp-box run shell.* Connected/],
  ["opencode", "opencode", /shell .*connected/],
  ["codex", "codex", /shell +\S*mcp-box +run shell.* enabled/], // it lists without connecting
]) {
  const command = `${folder}/${program}`;
  test(`${program} mcp list shows an installed entry`, { skip: lacks(program) }, async () => {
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

for (const [name, program, pattern] of [
  ["claude-code", "claude", /shell: http:.* Connected/],
  ["gemini", "gemini", /shell: http:.* Connected/],
  ["opencode", "opencode", /shell .*connected/],
  ["codex", "codex", /shell +http:.* TOKEN +enabled/],
])
  test(`${program} takes the entry that config prints for an endpoint`, { skip: lacks(program) }, async (t) => {
    const TOKEN = "c".repeat(32);
    const { port } = await endpoint(t, ["run", "shell", "--token", "env:TOKEN"], { env: { TOKEN } });
    const { stdout } = await box(["config", "shell", "--http", `${port}`, "--token", "env:TOKEN", "--client", name]);
    const { HOME } = homeWith(appNamed(name), stdout);
    const env = { HOME, PATH: `${path.dirname(process.execPath)}:/usr/bin:/bin`, TOKEN, GEMINI_CLI_TRUST_WORKSPACE: "true" };
    assert.match(await must("sh", ["-c", '"$0" mcp list 2>&1', `${folder}/${program}`], { env, cwd: tempDir() }), pattern);
  });

test("claude and mcp-box agree on the local scope in a subfolder and a worktree", { skip: lacks("claude") }, async () => {
  const top = tempDir({ "main/sub/file": "" });
  const env = { HOME: tempDir(), PATH: `${path.dirname(process.execPath)}:/usr/bin:/bin` };
  const git = (...args) => must("git", ["-c", "user.name=a", "-c", "user.email=a@b.test", ...args], { env, cwd: `${top}/main` });
  await git("init");
  await git("commit", "--allow-empty", "-m", "first");
  await git("worktree", "add", "../tree");
  for (const [cwd, server] of [[`${top}/main/sub`, "shell"], [`${top}/tree`, "sqlite"]]) {
    const result = await box(["config", server, "--client", "claude-code", "--scope", "local", "--install"], { env, cwd });
    assert.equal(result.status, 0, result.stderr);
    assert.match(await must(`${folder}/claude`, ["mcp", "get", server], { env, cwd }), new RegExp(`Local config[^]*run ${server}`));
  }
});

test("gemini finds an entry under GEMINI_CLI_HOME", { skip: lacks("gemini") }, async () => {
  const env = { HOME: tempDir(), GEMINI_CLI_HOME: tempDir(), PATH: `${path.dirname(process.execPath)}:/usr/bin:/bin` };
  assert.equal((await box(["config", "shell", "--client", "gemini", "--install"], { env })).status, 0);
  assert.match(await must("sh", ["-c", '"$0" mcp list 2>&1', `${folder}/gemini`], { env, cwd: tempDir() }), /shell: .*mcp-box run shell/);
});
