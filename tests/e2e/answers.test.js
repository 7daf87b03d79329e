// Servers that answer carelessly, rules as people type them, and secrets in other forms.
import assert from "node:assert/strict";
import fs from "node:fs";
import { after, test } from "node:test";
import { ListRootsRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { connect, sdks, textOf } from "./lib/clients.js";
import { isSanitized, kibOf } from "./lib/endurance.js";
import { noContainers } from "./lib/engine.js";
import { box, start, tempDir, until } from "./lib/harness.js";
import { defineServers, json, records, session } from "./lib/puppet.js";

after(noContainers);

const script = fs.readFileSync(new URL("fixtures/careless.sh", import.meta.url));
const careless = { from: "shell", command: ["bash", "/s/careless.sh"], mounts: [`${tempDir({ "careless.sh": script })}:/s`] };
defineServers({ careless });
const call = (...args) => box(["call", ...args], { env: { MCP_BOX_CALL_TIMEOUT: "20" } });

test("an answer with a mistyped id fails its call with the cause", async () => {
  for (const [tool, cause] of [
    ["string_id", /its id is "2", but the request's is 2/],
    ["float_id", /its id is not an integer/],
  ]) {
    const { status, stderr } = await call("careless", tool);
    assert.equal(status, 1);
    assert.match(stderr, cause);
    assert.equal((await records()).find((record) => record.outcome).outcome, "failed");
  }
});

test("an error with no id is shown, and is not taken for the answer", async () => {
  const { status, stdout, stderr } = await call("careless", "stray_error");
  assert.deepEqual([status, stdout], [0, "done\n"]);
  assert.match(stderr, /error with no id.*about something else/);
});

test("replies to a server that asks and never reads do not pile up in `call`", { skip: isSanitized && "a sanitizer holds freed memory" }, async (t) => {
  const child = start(["call", "careless", "endless_pings"]);
  t.after(() => (child.kill(), child.ended));
  await until("the last ping", () => child.errors.includes("has pinged"), 120_000);
  const kib = kibOf(child.pid, "RssAnon");
  assert(kib < 6 * 1024, `it holds ${kib} KiB`);
});

test("an empty cursor ends a list", async () => {
  assert.deepEqual((await json(["tools", "careless", "--json"])).map((tool) => tool.name), ["write_query"]);
});

test("a server's words cannot pass for ours", async () => {
  const { stderr } = await call("careless", "lookalike");
  assert.match(stderr, /^mcp-box \(says the server\): on stderr$/m);
  assert.match(stderr, /^ {2}MCP-Box \(says the server\): indented$/m);
  assert.match(stderr, /^mcp-box: the server says: mcp-box: in an error$/m);
});

test("a rule that matches no tool warns, with the nearest name", async () => {
  const { stderr } = await call("careless", "write_query", "--deny-tool", "write-query");
  assert.match(stderr, /warning: --deny-tool 'write-query' matches no tool of careless; did you mean 'write_query'\?/);
});

test("under serve, a rule takes the name that the client shows, shortened or not", async (t) => {
  const serve = (deny) => {
    defineServers({ careless, puppet: undefined, db: { from: "sqlite", tools: { deny } } });
    return session(t, [], { verb: "serve", env: { MCP_BOX_SERVE_NAME_MAX: "16", MCP_BOX_SERVE_WAIT: "100" } });
  };
  const names = async (gateway) => (await gateway.request("tools/list")).result.tools.map((tool) => tool.name).filter((name) => name.startsWith("db__"));
  const open = serve([]);
  const all = await names(open);
  await open.close();
  const shortened = all.find((name) => /^db__des_[0-9a-f]{8}$/.test(name));
  assert(shortened && all.includes("db__write_query"), all.join());

  const denied = ["db__write_query", shortened];
  const gateway = serve(denied);
  assert.deepEqual(await names(gateway), all.filter((name) => !denied.includes(name)));
  assert.match((await gateway.call("db__write_query", { query: "select 1" })).error.message, /write_query is denied/);
  assert.match((await gateway.call("db__describe_table")).error.message, /describe_table is denied/);
  assert.doesNotMatch(gateway.child.errors, /matches no tool/);
});

test("a secret is masked without the space after it, and in a refused host's name", async () => {
  const dir = tempDir({ spaced: "Zq7Spaced \n", long: `Zq7${"x".repeat(59)}/y\n` });
  const command = 'echo $A; for host in $A ${B%/y}z$A; do getent hosts "$host.example"; done';
  const flags = ["--secret", `A=file:${dir}/spaced`, "--secret", `B=file:${dir}/long`, "--allow-host", "other.example"];
  const { stdout, stderr } = await call("shell", "run_command", JSON.stringify({ command }), ...flags);
  assert.match(stdout, /\[secret:A\]/);
  assert.match(stderr, /the secret A begins or ends with white space/);
  assert.match(stderr, /refused a connection to \[secret:A\]\.example/);
  const denials = JSON.stringify((await records()).filter((record) => record.event === "denied"));
  assert.match(denials, /\[secret:A\]/);
  assert.doesNotMatch(stdout + stderr + denials, /zq7/i);
});

test("filesystem serves its other mounts when the client's root is the workspace", async (t) => {
  const [workspace, other] = [tempDir({ "a": "in a" }), tempDir({ "b": "in b" })];
  let wasAsked = false;
  const client = await connect(t, sdks[0], ["run", "filesystem", "-w", workspace, "--mount", `${other}:/other`], {
    capabilities: { roots: {} },
    prepare: (client) =>
      client.setRequestHandler(ListRootsRequestSchema, () => ((wasAsked = true), { roots: [{ uri: `file://${workspace}/.` }, { uri: `file://${workspace}` }] })),
  });
  const text = async (name, args = {}) => textOf(await client.callTool({ name, arguments: args }));
  // The server lists the workspace twice once it has taken the roots.
  await until("the roots to apply", async () => wasAsked && (await text("list_allowed_directories")).split("/workspace").length === 3);
  assert.equal(await text("read_text_file", { path: "/workspace/a" }), "in a");
  assert.equal(await text("read_text_file", { path: "/other/b" }), "in b");
});
