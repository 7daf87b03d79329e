// The pins in each release's lock still make the images that they name.
import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { HOME, openSample, releases, run, serveIndex } from "../lib/release-sample.js";
import { forget } from "../lib/sources.js";

for (const release of releases) {
  test(`release ${release}: its npm and Python pins build, and its lock is up to date`, async (t) => {
    openSample(t, release);
    t.after(() => forget(/greeter/));
    const index = await serveIndex(t);
    const spec = ["-f", "packages/mcp-box.yaml"];
    const lock = fs.readFileSync(`${HOME}/packages/mcp-box.lock`, "utf8");
    assert.match(await run(["call", "node", "say", ...spec], index), /hello from npm/);
    assert.match(await run(["call", "python", "say", ...spec], index), /hello from pip/);
    await run(["lock", "--check", ...spec], index);
    assert.equal(fs.readFileSync(`${HOME}/packages/mcp-box.lock`, "utf8"), lock);
  });
}
