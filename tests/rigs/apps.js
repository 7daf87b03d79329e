// The official example MCP Apps, driven through the official bridge between a page and its client.
// scripts/rigs/apps installs them in the folder that APPS names.
import assert from "node:assert/strict";
import fs from "node:fs";
import test from "node:test";
import { binary, environment, home } from "../e2e/lib/harness.js";

const { App, AppBridge, Client, InMemoryTransport, StdioClientTransport } = await import(`${process.env.APPS}/imports.mjs`);

const example = (name, more) => ({
  from: "filesystem",
  command: ["node", `/apps/node_modules/@modelcontextprotocol/server-${name}/dist/index.js`, "--stdio"],
  mounts: [`${process.env.APPS}:/apps`],
  ...more,
});

async function connect(t, servers, args) {
  fs.mkdirSync(`${home}/.config/mcp-box`, { recursive: true });
  fs.writeFileSync(`${home}/.config/mcp-box/servers.yaml`, JSON.stringify({ version: 1, servers }));
  const capabilities = { extensions: { "io.modelcontextprotocol/ui": { mimeTypes: ["text/html;profile=mcp-app"] } } };
  const client = new Client({ name: "host", version: "1" }, { capabilities });
  t.after(() => client.close());
  await client.connect(new StdioClientTransport({ command: binary, args, env: environment({ MCP_BOX_SERVE_WAIT: "100" }) }));
  const tools = Object.fromEntries((await client.listTools()).tools.map((tool) => [tool.name, tool]));
  const pageOf = async (name) => (await client.readResource({ uri: tools[name]._meta.ui.resourceUri })).contents[0];
  return { client, tools, pageOf };
}

/** The script of a page, connected to the client as it would be in a frame. */
async function openPage(client) {
  const [hostEnd, pageEnd] = InMemoryTransport.createLinkedPair();
  const page = new App({ name: "page", version: "1" }, {}, { autoResize: false });
  await new AppBridge(client, { name: "host", version: "1" }, { serverTools: {} }).connect(hostEnd);
  await page.connect(pageEnd);
  return page;
}

test("behind serve, each page is its server's and its buttons work", async (t) => {
  const servers = { clock: example("basic-vanillajs"), "system-monitor": example("system-monitor"), sh: { from: "shell" } };
  const { client, tools, pageOf } = await connect(t, servers, ["serve"]);
  assert.match((await pageOf("clock__get-time")).text, /callServerTool\(\{name:"get-time"/);
  assert.match((await pageOf("system-monitor__get-system-info")).text, /callServerTool\(\{name:"poll-system-stats"/);
  const page = await openPage(client);
  assert.match((await page.callServerTool({ name: "get-time", arguments: {} })).content[0].text, /^\d{4}-\d\d-\d\dT/);
  assert((await page.callServerTool({ name: "poll-system-stats", arguments: {} })).structuredContent.memory);
  assert.deepEqual(tools["get-time"]._meta.ui.visibility, ["app"]);
  assert.deepEqual(tools.sh__run_command._meta.ui.visibility, ["model"]);
});

test("behind serve, two servers with one URI each give their own page", async (t) => {
  const servers = { a: example("map", { allow_hosts: ["cesium.com"] }), b: example("map") };
  const { pageOf } = await connect(t, servers, ["serve"]);
  const [a, b] = [await pageOf("a__show-map"), await pageOf("b__show-map")];
  assert.match(a.uri, /^ui:\/\//);
  assert.deepEqual([a._meta.ui.csp.connectDomains, b._meta.ui.csp.connectDomains], [["https://cesium.com"], []]);
});

test("under run, a page may reach only what its box may", async (t) => {
  const all = ["https://*.openstreetmap.org", "https://cesium.com", "https://*.cesium.com"];
  for (const [flags, origins] of [
    [[], []],
    [["--allow-host", "tile.openstreetmap.org", "--allow-host", "*.cesium.com"], ["https://tile.openstreetmap.org", "https://*.cesium.com"]],
    [["--network", "public"], all],
  ]) {
    const { pageOf } = await connect(t, { map: example("map") }, ["run", "map", ...flags]);
    assert.deepEqual((await pageOf("show-map"))._meta.ui.csp, { connectDomains: origins, resourceDomains: origins });
  }
});
