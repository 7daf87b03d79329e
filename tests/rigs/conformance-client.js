// The official conformance suite against `run URL` and `login`.
// Run: scripts/rigs/conformance client
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { parse } from "yaml";
import { binary, launch, tempDir } from "../e2e/lib/harness.js";

const suite = process.env.CONFORMANCE;
const driver = fileURLToPath(new URL("lib/conformance-driver.js", import.meta.url));
const requiredBy = (revision) => parse(fs.readFileSync(path.join(suite, `../../requirements/${revision}.yaml`), "utf8")).client;

/** One at a time, since a scenario measures how long we wait. */
async function runScenario(revision, scenario) {
  const results = tempDir();
  const command = `${process.execPath} ${driver}`;
  const args = ["client", "--command", command, "--scenario", scenario, "--spec-version", revision, "-o", results];
  const run = await launch(process.execPath, [suite, ...args], { env: { MCP_BOX: binary } }).ended;
  const file = fs.readdirSync(results, { recursive: true }).find((name) => name.endsWith("checks.json"));
  assert(file, run.stdout + run.stderr);
  return { run, checks: JSON.parse(fs.readFileSync(`${results}/${file}`, "utf8")) };
}

/** http-standard-headers also has checks for the two handshake methods, which its revision has removed. */
const isAboutHandshake = ({ status, errorMessage }) => status === "SKIPPED" && /did not send a (initialize|notifications\/initialized) /.test(errorMessage);

for (const revision of ["2025-11-25", "2026-07-28"])
  for (const scenario of requiredBy(revision))
    test(`${revision} ${scenario}`, async () => {
      const { run, checks } = await runScenario(revision, scenario);
      const faults = checks.filter((check) => ["FAILURE", "WARNING", "SKIPPED"].includes(check.status) && !isAboutHandshake(check));
      assert.deepEqual(faults.map(({ id, status, errorMessage, description }) => `${id}: ${status}: ${errorMessage ?? description}`), []);
      assert(checks.some(({ status }) => status === "SUCCESS"), "it checked nothing");
      assert.equal(run.status, 0, run.stdout.slice(-2000) + run.stderr.slice(-2000));
    });
