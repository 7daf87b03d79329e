// The workspace at its real path, and --project.
import assert from "node:assert/strict";
import fs from "node:fs";
import { after, test } from "node:test";
import { noContainers } from "./lib/engine.js";
import { bash, box, home, tempDir } from "./lib/harness.js";

after(noContainers);

test("what is read-only under one path is read-only under the other, and both are checkpointed", async () => {
  const project = tempDir({ ".envrc": "safe", "a/.git/config": "", "docs/x": "kept" });
  const script = `pwd; for top in /workspace ${project}; do
      for file in .envrc a/.git/config docs/x; do echo bad >$top/$file && echo wrote $top/$file; done
      mv $top/a $top/b && echo moved; echo $top >>$top/new
    done 2>/dev/null`;
  const flags = ["-w", project, "--mount", `${project}/docs:/workspace/docs`, "--checkpoint"];
  const { stdout, stderr } = await bash(script, flags);
  assert.equal(stdout, "/workspace\n");
  assert.equal(fs.readFileSync(`${project}/new`, "utf8"), `/workspace\n${project}\n`);
  const [, id] = stderr.match(/^mcp-box: the workspace changed; see `mcp-box diff (\S+)`.*\n$/);
  assert.equal((await box(["undo", id])).status, 0);
  assert.deepEqual(fs.readdirSync(project).sort(), [".envrc", "a", "docs"]);
});

test("--project starts in the current folder, and mounts nothing in the home folder", async () => {
  const project = tempDir({ note: "here" });
  assert.equal((await bash("pwd; cat note /workspace/note", ["--project"], { cwd: project })).stdout, `${project}\nherehere`);
  const atHome = await bash(`ls -d /workspace ${home}`, ["--project"], { cwd: home });
  assert.equal(atHome.stdout, "");
  assert.match(atHome.stderr, /^mcp-box: shell has no workspace, as it was started in /);
});

test("the filesystem server takes the host's paths", async () => {
  const project = tempDir({ note: "here" });
  const read = ["read_text_file", JSON.stringify({ path: `${project}/note` })];
  for (const flags of [["--project"], ["-w", "."]]) {
    const { stdout, stderr } = await box(["call", "filesystem", ...read, ...flags], { cwd: project });
    assert.equal(stdout.trim(), "here", stderr);
  }
});

test("a workspace in Docker's form is refused, and a new one is announced", async () => {
  const cwd = tempDir();
  assert.match((await bash("true", ["-w", ".:/app"], { cwd })).stderr, /'\.:\/app' is not a folder.*--mount SRC/);
  assert.match((await bash("true", ["-w", ".", "--project"], { cwd })).stderr, /keep one/);
  assert.deepEqual(fs.readdirSync(cwd), []);
  assert.match((await bash("true", ["-w", "porj"], { cwd })).stderr, /made the folder \S+\/porj for the workspace/);
});
