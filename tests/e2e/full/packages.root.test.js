// Real packages from Debian and npm, in the images that packages.root.images lists.
import assert from "node:assert/strict";
import { test } from "node:test";
import { tempDir } from "../lib/harness.js";
import { buildSettings as env, ends, npmRegistry } from "../lib/sources.js";

test("shell names the package that it lacks, and with it runs a Node project's tests", async () => {
  const project = tempDir({
    "package.json": '{"scripts":{"test":"node --test"}}',
    "sum.test.js": 'require("node:test")("adds", () => require("node:assert").equal(1 + 1, 2));',
  });
  assert.match((await ends(127, ["run", "shell", "-w", project, "--", "npm", "test"])).stderr, /npm: command not found in the box; add --package npm/);
  assert.match((await ends(0, ["run", "shell", "-w", project, "--package", "npm", "--", "npm", "test"])).stdout, /pass 1/);
});

test("shell runs a Python project's tests, through its tool too", async () => {
  const project = tempDir({ "test_sum.py": "def test_adds():\n    assert 1 + 1 == 2\n" });
  const call = ["call", "shell", "run_command", '{"command":"pytest"}', "-w", project];
  assert.match((await ends(1, call)).stdout, /add --package python3-pytest/);
  assert.match((await ends(0, [...call, "--package", "python3-pytest"])).stdout, /1 passed/);
});

test("a built-in with packages still knows its user, and prune leaves its image", async () => {
  const added = ["shell", "--package", "python3-pytest"];
  await ends(0, ["prune"]);
  const { stdout, stderr } = await ends(0, ["run", ...added, "--", "sh", "-c", "readlink /etc/passwd; find /usr -perm /6000 -type f"]);
  assert.equal(stdout, "/run/mcp-box/passwd\n");
  assert.doesNotMatch(stderr, /installing/);
});

test("npx runs a tool under the dev policy, and otherwise names that", async () => {
  const npm = await npmRegistry();
  npm.publish({ name: "tool", version: "1.0.0", bin: "a.js" }, { "a.js": '#!/usr/bin/env node\nconsole.log("ran");' });
  const address = npm.host.replace("127.0.0.1", "localhost");
  const run = ["run", "shell", "--package", "npm", "--allow-host", address, "-e", `npm_config_registry=http://${npm.host}/`];
  const npx = ["--", "npx", "-y", "tool"];
  assert.equal((await ends(0, [...run, "--policy", "dev", "-w", tempDir(), ...npx])).stdout, "ran\n");
  assert.match((await ends(126, [...run, ...npx])).stderr, /may not run in this box; add --policy dev/);
});

test("a server with a native module names --install-scripts at its failure, and runs with it", async () => {
  const call = ["call", "npm:mcp-sqlite@1.0.9", "query", '{"sql":"select 6 * 7 as answer"}', "-w", tempDir({ "a.db": "" })];
  const database = ["--", "/workspace/a.db"];
  assert.match((await ends(1, [...call, ...database], env)).stderr, /native module was not built.*sqlite3.*add --install-scripts/);
  assert.match((await ends(0, [...call, "--install-scripts", ...database], env)).stdout, /"answer": 42/);
  const compiler = ["run", "npm:mcp-sqlite@1.0.9", "--install-scripts", "--exec", "--", "sh", "-c", "command -v g++"];
  assert.equal((await ends(127, compiler, env)).stdout, "");
});
