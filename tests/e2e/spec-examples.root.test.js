// Needs the checkout, for examples/, schema/ and docs/.
import assert from "node:assert/strict";
import fs from "node:fs";
import test from "node:test";
import Ajv from "ajv";
import { parse } from "yaml";
import { box, home, tempDir } from "./lib/harness.js";

const root = new URL("../../", import.meta.url);
const read = (path) => fs.readFileSync(new URL(path, root), "utf8");
const filesIn = (folder) => fs.readdirSync(new URL(folder, root), { recursive: true });
const fitsSchema = new Ajv({ strictTypes: false }).compile(JSON.parse(read("schema/mcp-box.schema.json")));
const assertFits = (text) => assert(fitsSchema(parse(text, { merge: true })), JSON.stringify(fitsSchema.errors));

const examples = Object.fromEntries(filesIn("examples").map((name) => [name, read(`examples/${name}`)]));
examples["the-manual.yaml"] = read("docs/spec.md").match(/```yaml\n([^]*?)```/)[1];
const selfContained = ["project.yaml", "shared-settings.yaml"];
fs.mkdirSync(`${home}/Documents`);

for (const [name, text] of Object.entries(examples)) {
  test(`${name} fits the schema, and loads`, async () => {
    assertFits(text);
    const file = `${tempDir({ [name]: text })}/${name}`;
    const { stdout } = await box(["trust", "--json", file]);
    assert.equal(JSON.parse(stdout).reaches.length === 0, selfContained.includes(name));
    const config = await box(["config", "-f", file]);
    assert.equal(config.status, 0, config.stderr);
    assert.deepEqual(Object.keys(JSON.parse(config.stdout).mcpServers), Object.keys(parse(text).servers));
  });
}

test("the built-in profiles fit the schema", () => {
  const profiles = filesIn("profiles").filter((name) => name.endsWith(".yaml"));
  assert(profiles.includes("servers/shell.yaml"));
  for (const name of profiles) assertFits(read(`profiles/${name}`));
});

test("the schema refuses what mcp-box does", async () => {
  const shell = (more) => ({ version: 1, servers: { shell: more } });
  const faults = [shell({ netwrok: "none" }), shell({ network: "all" }), shell({ tools: { denny: [] } }), shell({ data: "maybe" })];
  for (const fault of [...faults, { servers: {} }, { version: 1, policies: { p: { from: "shell" } } }]) {
    const file = `${tempDir({ "f.json": JSON.stringify(fault) })}/f.json`;
    assert(!fitsSchema(fault), JSON.stringify(fault));
    assert((await box(["trust", file])).stderr.startsWith(`mcp-box: ${file}:1: `));
  }
});
