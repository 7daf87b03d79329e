// A TypeScript server on the official SDK, and the official filesystem server as a command line.
import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { tempDir } from "../lib/harness.js";
import { buildSettings, ends, testsDir } from "../lib/sources.js";

test("TypeScript runs from its sources with no build, and with no network once it is installed", async () => {
  const project = `${testsDir}/e2e/fixtures/own-typescript`;
  assert(!fs.existsSync(`${project}/dist`));
  const { stdout, stderr } = await ends(0, ["call", "add", '{"a":2,"b":3}', "-w", tempDir(), "--", "npx", project], buildSettings);
  assert.equal(stdout, "sum 5\n");
  assert.doesNotMatch(stderr, /installing/);
});

test("a folder in a command line is mounted, and a ceiling keeps it read-only", async () => {
  const dir = tempDir({ note: "before" });
  const line = ["--", "npx", "-y", "@modelcontextprotocol/server-filesystem", dir];
  const write = (content) => ["call", "write_file", JSON.stringify({ path: `${dir}/note`, content })];
  await ends(0, [...write("after"), ...line], buildSettings);
  await ends(1, [...write("refused"), "--policy", "readonly", ...line], buildSettings);
  assert.equal(fs.readFileSync(`${dir}/note`, "utf8"), "after");
});
