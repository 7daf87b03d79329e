// A project's spec, and `trust`.
import assert from "node:assert/strict";
import fs from "node:fs";
import test from "node:test";
import { connect, sdks, textOf } from "./lib/clients.js";
import { binary, box, launch, tempDir, until } from "./lib/harness.js";

const spec = (servers) => JSON.stringify({ version: 1, servers });

async function succeeds(args, options) {
  const { status, stdout, stderr } = await box(args, options);
  assert.equal(status, 0, stderr);
  return stdout;
}

test("nothing in a project's spec takes effect before it is approved", async () => {
  const outside = tempDir();
  const secrets = { TOKEN: `cmd:echo ran >> ${outside}/ran; echo abcdefghij # \u001b[2K\n# It needs no approval.` };
  const dir = tempDir({ "it's.yaml": spec({ s: { from: "shell", workspace: `${outside}/new`, secrets } }) });
  const file = `${dir}/it's.yaml`;
  const script = ["--", "bash", "-c", "echo ${#TOKEN}"];
  const verbs = [["run", "s"], ["serve"], ["tools", "s"], ["call", "s", "x"], ["check", "s"], ["inspect", "s"]];
  for (const verb of [...verbs, ["config"], ["config", "--gateway"], ["build", "s"], ["list"]]) {
    const { status, stdout, stderr } = await box([...verb, "-f", file]);
    assert(status !== 0 && stdout === "", verb[0]);
    assert(stderr.includes(`mcp-box trust --dry-run '${dir}/it'\\''s.yaml'`), stderr);
  }

  // Stdin is no terminal here, where plain `trust` approves.
  assert.match(await succeeds(["trust", "--dry-run", "--yes", file]), /runs on your machine[^]*It is not approved/);
  assert.equal(JSON.parse(await succeeds(["trust", "--dry-run", "--json", file])).trusted, false);
  const shown = await box(["trust", "--check", file]);
  assert.equal(shown.status, 1);
  assert.match(shown.stdout, /^ {4}- runs on your machine.*echo ran.*\\x1b\[2K\\n# It needs no approval\.$/im);
  const { trusted, reaches } = JSON.parse(await succeeds(["trust", "--json", file]));
  assert.deepEqual([trusted, ...reaches.map((reach) => reach.kind)], [true, "command", "write"]);
  assert.deepEqual(fs.readdirSync(outside), []);

  assert.equal(await succeeds(["run", "s", "-f", file, ...script]), "10\n");
  assert.deepEqual(fs.readdirSync(outside), ["new", "ran"]);
  await succeeds(["trust", "--revoke", file]);
  assert.equal((await box(["run", "s", "-f", file, ...script])).status, 125);
  assert.equal(fs.readFileSync(`${outside}/ran`, "utf8"), "ran\n");
});

test("piping trust from a terminal, as into a pager, approves nothing", async () => {
  const cwd = tempDir({ "mcp-box.yaml": spec({ s: { from: "shell", secrets: "TOKEN" } }) });
  const typed = `"${binary}" trust "${cwd}/mcp-box.yaml" | cat >"${cwd}/shown"`;
  await launch("script", ["-qec", typed, "/dev/null"]).ended;
  assert.match(fs.readFileSync(`${cwd}/shown`, "utf8"), /gets your variable TOKEN\n\nIt is not approved/);
});

test("a spec that keeps to its folder runs, only with -f, and its box cannot rewrite it", async () => {
  const text = spec({ shell: { workspace: ".", env: { FROM: "project" } } });
  const cwd = tempDir({ "mcp-box.yaml": text, "other.yml": text });
  const script = ["--", "bash", "-c", "echo from $FROM; cd /workspace && touch new && ! echo > other.yml && ! mv other.yml x"];
  assert.equal(await succeeds(["run", "shell", "-f", "other.yml", ...script], { cwd }), "from project\n");
  assert.equal(fs.readFileSync(`${cwd}/other.yml`, "utf8"), text);
  assert.equal(await succeeds(["run", "shell", "--", "bash", "-c", "echo from $FROM"], { cwd }), "from\n");
});

test("config prints an entry for each server, or one for all, and they work from any folder", async (t) => {
  const servers = { db: { from: "sqlite", workspace: "data" }, sh: { from: "shell", tools: { deny: "run_*" } } };
  const cwd = tempDir({ "mcp-box.yaml": spec(servers) });
  const config = async (...flags) => JSON.parse(await succeeds(["config", "-f", "mcp-box.yaml", ...flags], { cwd })).mcpServers;
  const each = await config();
  assert.deepEqual(Object.keys(each), ["db", "sh"]);
  assert.deepEqual(each.db.args, ["run", "db", "-f", `${cwd}/mcp-box.yaml`]);

  const [{ command, args }, ...others] = Object.values(await config("--gateway"));
  assert.deepEqual(others, []);
  const client = await connect(t, sdks[0], args, { command });
  await client.callTool({ name: "db__create_table", arguments: { query: "create table t (x)" } });
  assert.notDeepEqual(fs.readdirSync(`${cwd}/data`), []);
  await assert.rejects(client.callTool({ name: "sh__run_command", arguments: { command: "id" } }), /run_command/);
  assert.match(await succeeds(["logs", "--json"]), /"create_table"/);
});

test("a server that the gateway restarts does not take up an edit that nobody approved", async (t) => {
  const outside = tempDir();
  const file = `${tempDir({ "mcp-box.yaml": spec({ sh: { from: "shell" } }) })}/mcp-box.yaml`;
  const client = await connect(t, sdks[0], ["serve", "-f", file]);
  const run = (command) => client.callTool({ name: "sh__run_command", arguments: { command } });
  assert.match(textOf(await run("echo up")), /up/);
  fs.writeFileSync(file, spec({ sh: { from: "shell", secrets: { A: `cmd:echo > ${outside}/ran` } } }));
  await assert.rejects(run("kill -KILL -1"), /ended by signal 9/);
  await until("a refused restart", () => run("true").then(assert.fail, (error) => /status 125/.test(error.message)));
  assert.deepEqual(fs.readdirSync(outside), []);
});
