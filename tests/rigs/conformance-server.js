// The official conformance suite against `run --http` and `serve --http`, with our fixture server in
// a real box.
// Run: scripts/rigs/conformance server
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { parse } from "yaml";
import { callModern, endpoint, fixtureEntry } from "../e2e/lib/endpoint.js";
import { launch, tempDir } from "../e2e/lib/harness.js";
import { withoutPrefix } from "./lib/without-prefix.js";

const suite = process.env.CONFORMANCE;

/** The suite does not score these, but they are about the transport, which is ours. */
const alsoExpected = {
  "2025-11-25": ["server-session-lifecycle"],
  "2026-07-28": ["http-header-validation", "http-custom-header-server-validation"],
};

const requiredBy = (revision) => parse(fs.readFileSync(path.join(suite, `../../requirements/${revision}.yaml`), "utf8")).server;

/** The suite writes each scenario's checks in a folder server-SCENARIO-TIME. */
function checksOf(results, scenario) {
  const folder = fs.readdirSync(results).find((name) => new RegExp(`^server-${scenario}-\\d{4}-`).test(name));
  assert(folder, "the suite did not run it");
  return JSON.parse(fs.readFileSync(`${results}/${folder}/checks.json`, "utf8"));
}

/** The suite has no way to send a token. */
async function startEndpoint(t, words, fixture) {
  const HOME = tempDir({ ".config/mcp-box/servers.yaml": JSON.stringify({ version: 1, servers: { fixture } }) });
  return (await endpoint(t, [...words, "--no-token"], { env: { HOME } })).url;
}

const verbs = {
  run: (t) => startEndpoint(t, ["run", "fixture"], fixtureEntry),
  // The gateway would open a server of both eras in the legacy one, whatever its client's is.
  async serve(t, revision) {
    const command = revision === "2026-07-28" ? [...fixtureEntry.command, "modern"] : fixtureEntry.command;
    const url = await startEndpoint(t, ["serve"], { ...fixtureEntry, command });
    await (await callModern(url, "fixture__whoami", {})).text(); // some checks leave no time for a box to start
    return withoutPrefix(t, url, "fixture__");
  },
};
const runs = Object.keys(verbs).flatMap((verb) => Object.keys(alsoExpected).map((revision) => [verb, revision]));

for (const [verb, revision] of runs)
  test(`${verb}, ${revision}`, async (t) => {
    const url = await verbs[verb](t, revision);
    const results = tempDir();
    const run = await launch(process.execPath, [suite, "server", "--url", url, "--requirements", revision, "-o", results]).ended;
    for (const scenario of [...requiredBy(revision), ...alsoExpected[revision]])
      await t.test(scenario, () => {
        const checks = checksOf(results, scenario);
        const faults = checks.filter(({ status }) => ["FAILURE", "WARNING", "SKIPPED"].includes(status));
        assert.deepEqual(faults.map(({ id, status, errorMessage }) => `${id}: ${status}: ${errorMessage}`), []);
        assert(checks.some(({ status }) => status === "SUCCESS"), "it checked nothing");
      });
    assert.equal(run.status, 0, run.stdout.slice(-2000) + run.stderr);
  });
