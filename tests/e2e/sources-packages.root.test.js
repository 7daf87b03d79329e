// One npm: and one pypi: source, installed by the real package managers from indexes on loopback.
// full/ has the official servers, locks, install scripts and hostile packages.
import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";
import { tempDir } from "./lib/harness.js";
import * as sources from "./lib/sources.js";

const { ends, forget, nodeServer, pythonServer, said, wheel } = sources;
const { npm, pypi, env } = await sources.packageIndexes();

describe("npm and Python packages", { concurrency: 2 }, () => {
  before(() => forget());
  after(() => forget());

  test("an npm package runs with its dependency, without its install script, and renames across mounts", async () => {
    npm.publish({ name: "words", version: "1.0.0", scripts: { install: "exit 1" } }, { "index.js": 'module.exports = "installed";' });
    const move = 'require("fs").renameSync("/workspace/note", "/tmp/note") ?? require("words")';
    npm.publish({ name: "app", version: "1.0.0", bin: "a.js", dependencies: { words: "1" } }, { "a.js": nodeServer(move) });
    assert.match((await ends(0, ["build", "npm:app"], env)).stderr, /did not run the install scripts of words[^]*version 1\.0\.0/);
    assert.equal(await said(["npm:app", "-w", tempDir({ note: "" })]), "installed");
  });

  test("a Python package runs from its newest wheel", async () => {
    pypi.files.set(...wheel("app", "1.0", { "app.py": pythonServer('"installed"') }, { script: "app" }));
    pypi.files.set("app-9.0.tar.gz", Buffer.from("never fetched"));
    assert.equal(await said(["pypi:app"], env), "installed");
    assert(!pypi.requests.some((url) => url.includes(".tar.gz")));
  });

  test("a package that does not exist is named, and leaves no image", async () => {
    const { stderr } = await ends(125, ["run", "npm:absent"], env);
    assert.match(stderr, /cannot get npm:absent: npm install failed: .*404/);
    assert.doesNotMatch(stderr, /s3cret/);
    assert.deepEqual((await sources.sourceTags()).filter((tag) => tag.includes("absent")), []);
  });
});

test("those builds have left no stage behind that knows a registry's token", sources.assertNoImageHasTheToken);
