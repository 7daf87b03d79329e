// What the NixOS and Home Manager modules render and refuse, under the real module library.
import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { connect, sdks, textOf } from "../e2e/lib/clients.js";
import { binary, box, tempDir } from "../e2e/lib/harness.js";
import { root } from "../e2e/lib/images.js";
import { nix, nixpkgs } from "./rig.js";

const modules = `${root}/nix/modules`;

const prefix = tempDir();
fs.mkdirSync(`${prefix}/bin`);
fs.symlinkSync(binary, `${prefix}/bin/mcp-box`);

/** `members` are further arguments of evaluate.nix, in Nix. */
async function evaluate(members = "") {
  const expression = `import ${modules}/evaluate.nix { lib = import ${nixpkgs}/lib;
    package = { type = "derivation"; outPath = "${prefix}"; }; ${members} }`;
  return JSON.parse(await nix("eval", "--impure", "--json", "--expr", expression));
}

test("the binary reads what each module renders", async () => {
  const { system, user } = await evaluate();
  assert.deepEqual([system.packages, user.packages, user.mcpServers, user.failures], [[prefix], [prefix], {}, []]);
  const HOME = tempDir({ "drafts/keep": "", "notes/.git/keep": "" });
  for (const env of [
    { HOME, MCP_BOX_SYSTEM_DIR: `${tempDir(system.files)}/mcp-box` },
    { HOME, XDG_CONFIG_HOME: tempDir(user.files) },
  ]) {
    const inspect = async (server) => {
      const { status, stdout, stderr } = await box(["inspect", server], { env });
      assert.equal(status, 0, stderr);
      return JSON.stringify(JSON.parse(stdout));
    };
    const notes = await inspect("notes");
    for (const part of ["npm:example-notes@1.2.3", `${HOME}/drafts`, "db.example.com:5432", "file:/run/secrets/notes",
      "cmd:pass show notes", "env:NOTES_TOKEN", "delete_*"])
      assert(notes.includes(part), `${part} in ${notes}`);
    assert.match(await inspect("shell"), /careful/);
    assert.equal((await box(["tools", "locked", "--json"], { env })).stdout.trim(), "[]");
  }
});

test("Home Manager's entries start the servers, alone or behind the gateway", async (t) => {
  const configHome = tempDir();
  const settings = `settings = let sample = import ${modules}/sample.nix; in
    sample // { servers = { inherit (sample.servers) shell; }; };`;
  for (const [gateway, name, tool] of [[false, "shell", "run_command"], [true, "mcp-box", "shell__run_command"]]) {
    const { user } = await evaluate(`${settings} home = { xdg.configHome = "${configHome}";
      programs.mcp-box.mcp = { enable = true; gateway = ${gateway}; }; };`);
    fs.cpSync(tempDir(user.files), configHome, { recursive: true });
    assert.deepEqual(Object.keys(user.mcpServers), [name]);
    const { command, args, env } = user.mcpServers[name];
    assert.deepEqual(env, { XDG_CONFIG_HOME: configHome });
    const client = await connect(t, sdks[0], args, { command, env });
    const result = await client.callTool({ name: tool, arguments: { command: 'echo "$GREETING"' } });
    assert(textOf(result).includes('say "hi": é 😀 \\ #\ttab'), textOf(result));
  }
});

test("nothing is installed unless enabled, and an older Home Manager is told so", async () => {
  const off = await evaluate("settings.servers.shell = { };");
  assert.deepEqual([off.system, off.user.files, off.user.packages], [{ files: {}, packages: [] }, {}, []]);
  assert.deepEqual((await evaluate("hasMcp = false;")).user.failures, []);
  const old = await evaluate("hasMcp = false; home.programs.mcp-box.mcp.enable = true;");
  assert.match(old.user.failures.join(), /upgrade/);
});

test("a secret cannot end up in the store, and a mistyped option is refused", async () => {
  for (const [setting, pattern] of [
    ['servers.a.secrets.K = "hunter2"', /secrets\.K/],
    [`servers.a.secrets.K.file = ${modules}/sample.nix`, /outside the Nix store/],
    ['servers.a.secrets.K.file = "${builtins.storeDir}/abc-token"', /outside the Nix store/],
    ['servers.a.secrets.K = { file = "/a"; env = "B"; }', /exactly one of/],
    ['servers.a.network = "open"', /network/],
    ['servers.a.allowHost = [ "a.example" ]', /allowHost.*does not exist/],
    ['servers.a.workspace = "relative"', /starts with \//],
    ['policies.a.from = "shell"', /from.*does not exist/],
  ])
    await assert.rejects(evaluate(`settings = { enable = true; ${setting}; };`), (error) =>
      pattern.test(error.message.slice(error.message.indexOf("error:"))), setting);
});
