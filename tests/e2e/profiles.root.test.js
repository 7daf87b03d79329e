// Profiles with a stand-in for their package. full/recipes.root.test.js runs the real ones.
import assert from "node:assert/strict";
import fs from "node:fs";
import { after, test } from "node:test";
import { home, tempDir } from "./lib/harness.js";
import { ends, forget, lockOf, nodeServer, packageIndexes, readLock, specOf } from "./lib/sources.js";

const PACKAGE = "@antv/mcp-server-chart";
const HOST = "antv-studio.alipay.com";

after(() => forget(/mcp-server-chart/));

test("a lock names the profile that it was made with, and an older one stays without it", async () => {
  const { npm, env } = await packageIndexes();
  npm.publish({ name: PACKAGE, version: "1.0.0", bin: "a.js" }, { "a.js": nodeServer("1") });
  const spec = await specOf({ chart: { from: `npm:${PACKAGE}` } }, env);
  const inspect = async () => (await ends(0, ["inspect", "chart", "-f", spec, "--json"], env)).stdout;

  await ends(0, ["lock", "-f", spec], env);
  const { profile, ...older } = readLock(spec).chart;
  assert.equal(profile, "antv-chart");
  assert((await inspect()).includes(HOST));

  older.permissions = older.permissions.filter((line) => !line.includes(HOST));
  fs.writeFileSync(lockOf(spec), JSON.stringify({ version: 1, servers: { chart: older } }));
  assert(!(await inspect()).includes(HOST));
  const { stdout, stderr } = await ends(0, ["lock", "-f", spec, "--check"], env);
  assert.match(stdout, /is up to date/);
  assert.match(stderr, /to have that, write `from: antv-chart`/);
});

test("with real_paths, a file that the server names opens on the host", async () => {
  const spec = await specOf({ maker: { from: "shell", data: "without-workspace", real_paths: true } });
  const workspace = tempDir();
  for (const [flags, place] of [[[], home], [["-w", workspace], workspace]]) {
    const { stdout } = await ends(0, ["run", "maker", "-f", spec, ...flags, "--", "sh", "-c", 'echo made > file; printf %s "$PWD/file"']);
    assert(stdout.startsWith(place), stdout);
    assert.equal(fs.readFileSync(stdout, "utf8"), "made\n");
  }
});
