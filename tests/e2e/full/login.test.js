// A login that comes after the gateway has given up on its server, which takes eight seconds.
import assert from "node:assert/strict";
import { test } from "node:test";
import { tempDir, until } from "../lib/harness.js";
import { login, startGuarded } from "../lib/login.js";
import { rawClient } from "../lib/remote.js";

test("`serve` notices a late login, and tells its client of the new tools", async (t) => {
  const { url } = await startGuarded(t);
  const env = { HOME: tempDir({ ".config/mcp-box/servers.yaml": `version: 1\nservers:\n  tracker:\n    from: ${url}\n` }) };
  const client = rawClient(t, ["serve"], env);
  await client.open();
  await until("the gateway to give up", () => /mcp-box login tracker.*a call to it will restart it/.test(client.child.errors));
  assert.deepEqual((await client.ask("tools/list")).result.tools, []);

  assert.equal((await login(["tracker"], env)).status, 0);
  await until("news of the tools", () => client.heard.some(({ method }) => method === "notifications/tools/list_changed"));
  assert((await client.call("tracker__echo")).result);
});
