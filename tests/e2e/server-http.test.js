// Servers that speak HTTP in their box, and servers that do so when stdio is expected.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { connect, sdks, textOf } from "./lib/clients.js";
import { everything } from "./lib/everything.js";
import { box } from "./lib/harness.js";
import { defineServers, session } from "./lib/puppet.js";

const listener = 'require("http").createServer((_, response) => response.writeHead(404).end()).listen(4000, () => console.log("key", process.env.KEY))';
defineServers({
  streamable: { ...everything("streamableHttp"), server_http: 3001 },
  sse: everything("sse"),
  listener: { from: "filesystem", command: ["node", "-e", listener] },
});
const env = { KEY: "a-long-secret-value" };

describe("--server-http", { concurrency: 2 }, () => {
  const transports = [[sdks[1], ["streamable"]], [sdks[0], ["sse", "--server-http", "3001/sse"]]];
  for (const [sdk, args] of transports)
    test(`the everything server works as ${args[0]}, under the box's rules, through ${sdk.name}`, async (t) => {
      const client = await connect(t, sdk, ["run", ...args, "--secret", "KEY", "--deny-tool", "get-sum"], { env });
      const call = (name, input = {}) => client.callTool({ name, arguments: input });
      const message = "héllo\n".repeat(100_000);
      assert.equal(textOf(await call("echo", { message })), `Echo: ${message}`);
      assert.match(textOf(await call("get-env")), /"KEY": "\[secret:KEY\]"/);
      const names = (await client.listTools()).tools.map((tool) => tool.name);
      assert.deepEqual([names.includes("echo"), names.includes("get-sum")], [true, false]);
    });

  test("a server that listens when stdio is expected gets a hint", async (t) => {
    const server = session(t, ["listener"]);
    server.request("initialize", {}).catch(() => {});
    await server.said(/the server listens on port 4000 and has not answered on stdio; .*add --server-http 4000 /);
    server.child.kill();
  });

  test("a wrong path is named, stdout is a masked log, and the end of input is a clean end", async () => {
    const initialize = { jsonrpc: "2.0", id: 1, method: "initialize", params: { protocolVersion: "2025-11-25" } };
    const { status, stdout, stderr } = await box(["run", "listener", "--server-http", "4000", "--secret", "KEY"], { env, input: `${JSON.stringify(initialize)}\n` });
    assert.match(JSON.parse(stdout).error.message, /HTTP 404; .*--server-http 4000\/mcp/);
    assert.deepEqual([status, stderr], [0, "key [secret:KEY]\n"]);
  });
});
