// --git with a real git server from npm, and with both sides committing as fast as they can.
import assert from "node:assert/strict";
import { execFile, execFileSync } from "node:child_process";
import { test } from "node:test";
import { promisify } from "node:util";
import { connect, sdks } from "../lib/clients.js";
import { box, tempDir } from "../lib/harness.js";

function setUp() {
  const dir = tempDir({ first: "" });
  const env = { HOME: tempDir({ ".gitconfig": "[user]\nname = Person\nemail = p@example.test\n" }) };
  const options = { cwd: dir, encoding: "utf8", env: { ...env, PATH: process.env.PATH } };
  const sh = (script) => execFileSync("sh", ["-ec", script], options).trim();
  sh("git init -q; git add -A; git commit -qm first");
  return { dir, env, options, sh };
}

test("a git server stages and commits under the person's name, and is told of --git without it", async () => {
  const { dir, env, sh } = setUp();
  const call = (tool, args, ...flags) => {
    const server = "npm:@cyanheads/git-mcp-server@2.15.3";
    const words = ["call", server, tool, JSON.stringify({ path: dir, ...args }), "--project", "--package", "git"];
    return box([...words, ...flags], { env, cwd: dir });
  };
  sh("echo b > b");
  assert.match((await call("git_add", { paths: ["b"] })).stdout, /add --git/);
  assert.equal((await call("git_add", { paths: ["b"] }, "--git")).status, 0);
  assert.equal((await call("git_commit", { message: "Add b" }, "--git")).status, 0);
  assert.equal(sh("git log -1 --format='%s, by %an' --name-only; git status --short"), "Add b, by Person\n\nb");
});

test("no commit is lost while two boxes and the person all commit", async (t) => {
  const { dir, env, options, sh } = setUp();
  // As without a box, git fails when it meets another's lock, so each side tries again.
  const commit = (name) =>
    `echo ${name} > ${name}; until git add ${name} && git commit -q --allow-empty -m ${name} ${name}; do sleep 0.02; done`;
  const commitInBox = async (prefix) => {
    const client = await connect(t, sdks[0], ["run", "shell", "-w", dir, "--git"], { env });
    for (let i = 0; i < 30; i++)
      await client.callTool({ name: "run_command", arguments: { command: commit(`${prefix}-${i}`) } });
  };
  const loop = `for i in $(seq 60); do ${commit("person-$i")}; sleep 0.05; done`;
  await Promise.all([commitInBox("one"), commitInBox("two"), promisify(execFile)("sh", ["-c", loop], options)]);
  assert.equal(sh("git log --format=%s | grep -c -- -; git ls-tree HEAD | wc -l; git status --short"), "120\n121");
  sh("git fsck --strict --no-dangling");
});
