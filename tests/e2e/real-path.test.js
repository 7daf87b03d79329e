// The workspace at its real path, and --project.
import assert from "node:assert/strict";
import fs from "node:fs";
import { after, test } from "node:test";
import { ListRootsRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { connect, sdks, textOf } from "./lib/clients.js";
import { noContainers } from "./lib/engine.js";
import { bash, box, home, tempDir, until } from "./lib/harness.js";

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

test("the filesystem server takes the host's paths, and keeps to the client's roots", async (t) => {
  const cwd = tempDir({ "inner/note": "here", outer: "" });
  const prepare = (client) => client.setRequestHandler(ListRootsRequestSchema, () => ({ roots: [{ uri: `file://${cwd}/inner` }] }));
  const served = async (flags, expected) => {
    const client = await connect(t, sdks[0], ["run", "filesystem", ...flags], { cwd, prepare, capabilities: { roots: {} } });
    const call = async (name, args = {}) => textOf(await client.callTool({ name, arguments: args }));
    await until("the roots to apply", async () => (await call("list_allowed_directories")).includes("/inner"));
    assert.deepEqual((await call("list_allowed_directories")).split("\n").slice(1), expected);
    assert.equal(await call("read_text_file", { path: `${cwd}/inner/note` }), "here");
    await client.close();
  };
  await Promise.all([served(["--project"], [`${cwd}/inner`]), served(["-w", "."], ["/workspace/inner", `${cwd}/inner`])]);
});

test("one locked entry of the user's follows the project behind serve, also from a lazy cache", async (t) => {
  const env = { HOME: tempDir({ ".config/mcp-box/servers.yaml": "version: 1\nservers: {mine: {from: shell, project: true}}" }) };
  const [first, second] = [tempDir(), tempDir()];
  assert.equal((await box(["lock"], { env })).status, 0);
  for (const cwd of [first, second, first]) {
    const client = await connect(t, sdks[0], ["serve"], { cwd, env });
    const { tools } = await client.listTools();
    assert.equal(textOf(await client.callTool({ name: tools[0].name, arguments: { command: "pwd" } })).split("\n")[0], cwd);
    await client.close();
  }
});

test("a host path that the box lacks gets a hint", async () => {
  const cwd = tempDir({ note: "" });
  assert.match((await bash(`cat ${cwd}/note`, [], { cwd })).stderr, /the box does not have \S+; add --project/);
});

test("a workspace in Docker's form is refused, and a new one is announced", async () => {
  const cwd = tempDir();
  assert.match((await bash("true", ["-w", ".:/app"], { cwd })).stderr, /'\.:\/app' is not a folder.*--mount SRC/);
  assert.match((await bash("true", ["-w", ".", "--project"], { cwd })).stderr, /keep one/);
  assert.deepEqual(fs.readdirSync(cwd), []);
  assert.match((await bash("true", ["-w", "porj"], { cwd })).stderr, /made the folder \S+\/porj for the workspace/);
});
