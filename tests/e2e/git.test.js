// --git, on real boxes. tests/unit/git has the fine points.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { connect, sdks, textOf } from "./lib/clients.js";
import { bash, box, start, tempDir, until } from "./lib/harness.js";

const PERSON = 'Zoë "Z" Tester <zoe@example.test>';

/** A repository with one commit, and a home folder that has the person's name. */
function setUp() {
  const home = tempDir({
    ".gitconfig": '[user]\nname = Zoë \\"Z\\" Tester\nemail = zoe@example.test\n[credential]\nhelper = private\n',
    ".config/git/ignore": "*.private\n",
  });
  const dir = tempDir({ a: "a\n", ".envrc": "true\n", "tracked.key": "k\n" });
  const env = { HOME: home };
  const sh = (script, cwd = dir) =>
    execFileSync("sh", ["-ec", script], { cwd, encoding: "utf8", env: { ...env, PATH: process.env.PATH } }).trim();
  sh("git init -qb main; git add -A; git commit -qm first");
  const privateFolders = () => sh("find ~/.local/state/mcp-box/git -mindepth 2 -maxdepth 2");
  return { dir, env, sh, privateFolders };
}

async function shell(t, place, flags) {
  const client = await connect(t, sdks[0], ["run", "shell", ...flags], { env: place.env });
  const call = async (command) => {
    const result = await client.callTool({ name: "run_command", arguments: { command } });
    return result.content.map((block) => textOf({ content: [block] })).join("\n");
  };
  return { call, close: () => client.close() };
}

test("a box commits as the person, beside the person, and gives the host's git nothing to run", async (t) => {
  const place = setUp();
  const { sh, dir } = place;
  sh("echo k > 'un[tracked] .key'");
  const { call, close } = await shell(t, place, ["-w", dir, "--git", "--hide", "*.key"]);

  await call("echo b > b; echo x > x.private; git add -A; git commit -qm second");
  assert.equal(sh("git log -1 --format='%s|%an <%ae>|%cn <%ce>' --name-only"), `second|${PERSON}|${PERSON}\n\nb`);
  assert.equal(sh("echo '*.key' >> .git/info/exclude; git status --short; git ls-files -v '*.key'"), "H tracked.key");
  assert.doesNotMatch(await call("git config --list"), /credential/);

  sh("echo c > c; git add c; git commit -qm theirs");
  assert.match(await call("git log -1 --format=%s; git status --short; echo end"), /^theirs\nend/);

  // The box keeps its own index locked, so it does not learn of the person's commit before its own.
  const together = call(`export GIT_INDEX_FILE=/tmp/index; cp .git/index /tmp/index; touch .git/index.lock waits
    until [ -e go ]; do sleep 0.02; done; rm waits go
    echo d > d; git add d; git commit -qm boxed; cat /tmp/index > .git/index.lock; mv .git/index.lock .git/index`);
  await until("the box to wait", () => fs.existsSync(path.join(dir, "waits")));
  sh("echo e > e; git add e; git commit -qm meanwhile; touch go");
  assert.match(await together, /joined by a merge/);
  assert.equal(sh("git log -1 --format=%s HEAD^1; git log -1 --format=%s HEAD^2; git status --short"), "meanwhile\nboxed");

  const snapshot = () => sh("cat .git/config; ls .git/hooks .git/objects/info; git rev-parse HEAD; git ls-files -s");
  const before = snapshot();
  const proof = path.join(tempDir(), "ran");
  const refusals = await call(`program='touch ${proof}'
    git init -q sub; git -C sub -c user.name=n -c user.email=e commit -q --allow-empty -m s
    git -C sub config core.fsmonitor "$program"; git add sub 2>/dev/null; git commit -qm gitlink
    git update-index --cacheinfo 100644,$(echo "$program" | git hash-object -w --stdin),.envrc
    printf '#!/bin/sh\\n%s\\n' "$program" > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit
    git config core.fsmonitor "$program"; echo /tmp >> .git/objects/info/alternates
    mkdir .git/rebase-merge; echo "exec $program" > .git/rebase-merge/git-rebase-todo; echo /tmp > .git/commondir`);
  assert.match(refusals, /adds sub as a submodule.*kept as refs\/mcp-box\/[0-9a-f]{12}/);
  assert.match(refusals, /\.envrc is no longer staged: it changes the protected path/);
  assert.equal(snapshot(), before);
  sh("test ! -e .git/commondir; test ! -e .git/rebase-merge; git status; git commit --allow-empty -m last; git fsck --strict 2>&1");
  assert(!fs.existsSync(proof));

  await close();
  await until("the private folder to go", () => place.privateFolders() === "");
});

test("a command commits in a linked worktree, at its real path, and undo leaves the commit", async () => {
  const { sh, env, dir } = setUp();
  const linked = path.join(tempDir(), "linked");
  sh(`git worktree add -qb side ${linked}`);

  const unread = await bash("git status", ["-w", linked], { env });
  assert.match(unread.stderr, new RegExp(`add --mount ${dir}/.git, or to commit as well, --git`));

  const script = "echo b > b; git add b; git commit -qm boxed; git tag -am note v1; git gc -q; git branch -f main; ! echo > .git";
  const made = await bash(script, ["--project", "--git", "--checkpoint"], { env, cwd: linked });
  assert.equal(made.status, 0, made.stderr);
  assert.match(made.stderr, /refs\/heads\/main was not passed on.*another work tree/);
  assert.equal(sh("git log --format=%s side; git describe side; git log --format=%s main"), "boxed\nfirst\nv1\nfirst");
  assert.equal(sh("git status --short", linked), "");

  const undone = await box(["undo", made.stderr.match(/mcp-box undo (\S+)`/)[1]], { env });
  assert.equal(undone.status, 0, undone.stderr);
  assert.equal(sh("git status --short; git log -1 --format=%s", linked), "D b\nboxed");
});

test("a commit that a killed run could not pass on arrives with the next run", async () => {
  const { sh, env, dir } = setUp();
  const flags = ["-w", dir, "--git"];
  sh("touch .git/index.lock");
  const script = "echo b > b; git add b; git commit -qm boxed; touch done; sleep 60";
  const killed = start(["run", "shell", ...flags, "--", "bash", "-c", script], { env });
  await until("the commit", () => fs.existsSync(path.join(dir, "done")));
  killed.kill("SIGKILL");
  await killed.ended;
  assert.equal(sh("rm done .git/index.lock; git log -1 --format=%s"), "first");

  assert.equal((await bash("git log -1 --format=%s", flags, { env })).stdout, "boxed\n");
  assert.equal(sh("git log -1 --format=%s; git status --short"), "boxed");
});

test("without --git a commit gets a hint, and a read-only policy refuses the option", async () => {
  const { env, dir } = setUp();
  const command = JSON.stringify({ command: "git commit --allow-empty -m x" });
  const called = await box(["call", "shell", "run_command", command, "-w", dir], { env });
  assert.match(called.stdout, /add --git to let it commit/);

  const limited = await bash("true", ["-w", dir, "--git", "--policy", "readonly"], { env });
  assert.equal(limited.status, 125);
  assert.match(limited.stderr, /--git.* asks for more than the policy readonly/);
});
