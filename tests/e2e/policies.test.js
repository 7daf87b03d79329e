// Policies and protected paths, as seen from inside the box.
import assert from "node:assert/strict";
import fs from "node:fs";
import { after, test } from "node:test";
import { noContainers, proxyEngine, withBridge } from "./lib/engine.js";
import { bash, box, home, isRootless, tempDir } from "./lib/harness.js";
import { commit, git } from "./lib/projects.js";
import { assertRefused, json } from "./lib/puppet.js";

after(noContainers);

function repository(files = {}) {
  const dir = tempDir({ file: "", ...files });
  commit(dir);
  return dir;
}

/** Those of the commands that succeed in a box. */
async function possible(commands, flags, options) {
  const script = commands.map((command, i) => `{ ${command}; } >&2 && echo ${i}\n`).join("");
  const { stdout, stderr, status } = await bash(`${script}exit 42`, flags, options);
  assert.equal(status, 42, stderr);
  return stdout.split("\n").slice(0, -1).map((i) => commands[i]);
}

const probes = {
  workspace: "touch new",
  git: "touch .git/new",
  execTmp: "cp /bin/true /tmp && /tmp/true",
  names: "getent ahosts example.test | grep -q ^127.64",
  bridge: "test -e /sys/class/net/eth0",
  manyProcesses: "test $(cat /sys/fs/cgroup/pids.max /sys/fs/cgroup/pids/pids.max) != 512",
};
// The rootless engines have no limit to raise.
if (isRootless) delete probes.manyProcesses;

for (const [policy, powers] of Object.entries({
  none: ["workspace"],
  readonly: [],
  dev: ["workspace", "execTmp", "names", "manyProcesses"],
  trusted: ["workspace", "git", "bridge", "manyProcesses"],
  "internet-on": ["workspace", "names"],
  "internet-off": ["workspace"],
})) {
  const expected = powers.filter((name) => name in probes);
  test(`under the policy ${policy}, a box has: ${expected.join(", ") || "nothing"}`, powers.includes("bridge") ? withBridge : {}, async () => {
    // Under bridge a look-up would go to the machine's own resolver.
    const tried = Object.values(probes).filter((probe) => policy !== "trusted" || probe !== probes.names);
    const flags = ["-w", tempDir({ ".git/config": "" }), ...(policy === "none" ? [] : ["--policy", policy])];
    assert.deepEqual(await possible(tried, flags), expected.map((name) => probes[name]));
  });
}

test("readonly hides the built-ins' writing tools", async () => {
  const names = async (server) => (await json(["tools", server, "-w", tempDir(), "--policy", "readonly", "--json"])).map((tool) => tool.name);
  assert.deepEqual(await names("sqlite"), ["read_query", "list_tables", "describe_table"]);
  assert.deepEqual((await names("filesystem")).filter((name) => /read_text|write|edit|create|move/.test(name)), ["read_text_file"]);
});

test("asking for more than a ceiling names both sides", async () => {
  assertRefused(await bash("", ["--mount", `${tempDir()}:rw`, "--policy", "readonly"]), 125, /--mount .*:rw asks for more than the policy readonly/);
  assertRefused(await bash("", ["--policy", "internet-off", "--policy", "internet-on"]), 125, /policy internet-on .* than the policy internet-off/);
});

test("the user's own policy is a file", async () => {
  const XDG_CONFIG_HOME = tempDir({ "mcp-box/policies/tiny.yaml": "version: 1\npolicies:\n  tiny:\n    limits: {pids: 20}\n    env: {A: b}\n" });
  const { spec } = await json(["inspect", "shell", "--policy", "tiny", "--cpus", "1"], { env: { XDG_CONFIG_HOME } });
  assert.deepEqual([spec.limits, spec.env, spec.policy], [{ memory: 1 << 30, cpus: 1, pids: 20 }, { A: "b" }, ["tiny"]]);
});

test("protected paths cannot be changed or moved, and no placeholder is made", async () => {
  const workspace = repository({ ".envrc": "", ".vscode/tasks.json": "", "ci/hooks/pre-push": "", "scripts/lint": "", "app/.mcp.json": "", Makefile: "" });
  git(workspace, "-c", "protocol.file.allow=always", "submodule", "add", repository(), "third/party/deep/lib");
  git(workspace, "config", "core.hooksPath", "ci/hooks");
  fs.symlinkSync("../../scripts/lint", `${workspace}/ci/hooks/pre-commit`);
  fs.symlinkSync("../file", `${workspace}/.vscode/settings.json`);
  const before = fs.readdirSync(workspace);
  const allowed = ["echo x >Makefile", "touch ci/other third/party/deep/lib/new", "git log"];
  const refused = ["touch .git/hooks/x", "mv .git x", "echo x >.envrc", "rm .envrc", "touch .vscode/new", "echo x >app/.mcp.json", "mv app x",
    "echo x >file", "touch ci/hooks/x", "mv ci x", "echo x >scripts/lint", "echo x >third/party/deep/lib/.git", "mv third/party third/x", "echo x >.gitmodules"];
  assert.deepEqual(await possible([...refused, ...allowed], ["-w", workspace]), allowed);
  assert.deepEqual(fs.readdirSync(workspace), before);
});

test("a box cannot plant a command in a linked spec, or in the script of another spec's secret", async () => {
  const workspace = tempDir({
    "servers.yaml": "version: 1\n",
    "mcp-box.yaml": "version: 1\nservers:\n  shell: {secrets: {TOKEN: 'cmd:sh scripts/token'}}\n",
    "scripts/token": "echo from-the-script",
  });
  const env = { HOME: tempDir({ ".config/mcp-box/policies/none": "" }) };
  fs.symlinkSync(`${workspace}/servers.yaml`, `${env.HOME}/.config/mcp-box/servers.yaml`);
  assert.equal((await box(["trust", "--yes", `${workspace}/mcp-box.yaml`], { env })).status, 0);
  const commands = ["echo >>servers.yaml", "mv servers.yaml x", "echo >>scripts/token", "mv scripts x", "touch scripts/other"];
  assert.deepEqual(await possible(commands, ["-w", workspace], { env }), commands.slice(-1));
});

test("a database is refused without its folder, and a single writable file gets a warning", async () => {
  const folder = tempDir({ notes: "a\n" });
  await bash("sqlite3 app.db 'pragma journal_mode = wal; create table t(a)'", ["-w", folder]);
  assertRefused(await bash("", ["--mount", `${folder}/app.db`]), 125, new RegExp(`SQLite database .* alone: .*--mount ${folder}\\n`));
  const { stderr } = await bash("echo b >>/notes", ["--mount", `${folder}/notes:/notes:rw`]);
  assert.match(stderr, /warning: .*notes is mounted alone, so a program that saves by renaming/);
  assert.equal(fs.readFileSync(`${folder}/notes`, "utf8"), "a\nb\n");
});

test("a worktree's link is protected, and the repository behind it in another mount", async () => {
  const main = repository();
  const tree = `${tempDir()}/tree`;
  git(main, "worktree", "add", tree);
  const commands = ["echo x >.git", `touch ${main}/.git/worktrees/tree/x`, `touch ${main}/new`];
  assert.deepEqual(await possible(commands, ["-w", tree, "--mount", `${main}:rw`]), commands.slice(2));
});

test("--unprotect .git lets the agent commit, and nothing more", async () => {
  const commands = ["git -c user.name=a -c user.email=a@b.test commit --allow-empty -m x", "echo x >.envrc"];
  assert.deepEqual(await possible(commands, ["-w", repository({ ".envrc": "" }), "--unprotect", ".git"]), commands.slice(0, 1));
});

test("a planted symlink never makes us mount or read what is outside", async () => {
  const outside = tempDir({ token: "outside-value", config: "" });
  const workspace = tempDir();
  await bash(`for name in .git .vscode sub; do ln -s ${outside} $name; done; ln -s ${outside}/token .envrc`, ["-w", workspace]);
  assert.deepEqual(await possible(["cat .git/token", "cat .vscode/token", "cat .envrc", `ls ${outside}`], ["-w", workspace]), []);
  const planted = /sub is a symlink that leads out of/;
  assertRefused(await bash("", ["-w", workspace, "--mount", `${workspace}/sub:/sub`]), 125, planted);
  assertRefused(await bash("", ["-w", workspace, "--secret", `T=file:${workspace}/sub/token`]), 125, planted);
  fs.symlinkSync(`${workspace}/sub`, `${home}/shortcut`);
  assertRefused(await bash("", ["-w", workspace, "--mount", "~/shortcut:/sub"]), 125, planted);
  fs.symlinkSync(".", `${workspace}/out`);
  assertRefused(await bash("", ["-w", workspace, "--mount", `${workspace}/out:/out:rw`]), 125, /out is a symlink in /);
});

test("nor does one that is planted while the box starts", async (t) => {
  const outside = tempDir({ token: "outside-value" });
  const workspace = tempDir({ "sub/file": "" });
  const create = () => (fs.renameSync(`${workspace}/sub`, `${workspace}/old`), fs.symlinkSync(outside, `${workspace}/sub`));
  const { env } = await proxyEngine(t, { create });
  const result = await box(["run", "shell", "-w", workspace, "--mount", `${workspace}/sub:/sub`, "--", "cat", "/sub/token"], { env });
  assertRefused(result, 125, /\/sub was replaced while the box was starting/);
});

test("a box cannot hide protected paths from the next one", async () => {
  const workspace = tempDir({ "sub/.git/config": "" });
  const first = await bash("chmod 311 sub", ["-w", workspace]);
  const second = await bash("echo x >sub/.git/config", ["-w", workspace]);
  fs.chmodSync(`${workspace}/sub`, 0o755);
  assert.equal(fs.readFileSync(`${workspace}/sub/.git/config`, "utf8"), "");
  // Root reads the folder whatever its mode.
  if (process.getuid() !== 0) for (const { stderr } of [first, second]) assert.match(stderr, /cannot look for protected paths in .*sub; `chmod/);

  const includes = Array.from({ length: 5000 }, (_, i) => `path = ../f${i}`).join("\n");
  assertRefused(await bash("", ["-w", tempDir({ "x/.git/config": `[include]\n${includes}` })]), 125, /too much in the writable mounts/);
});

test("nor can an image's symlinks move them out of the way", async (t) => {
  // As /workspace -> /tmp/link -> /real would: the tmpfs hides the link once the workspace is mounted.
  function create(_, host) {
    host.Mounts.find((mount) => mount.Target === "/workspace").Target = "/real";
    host.Tmpfs["/workspace"] = "mode=777";
  }
  const { env } = await proxyEngine(t, { create });
  assertRefused(await bash("echo x >/real/.git/config", ["-w", tempDir({ ".git/config": "" })], { env }), 125, /the image redirects \/workspace/);
});
