// The user's own code, and servers given as command lines. The real package managers install from
// indexes on loopback. full/own-code.root.test.js has TypeScript and the official SDK.
import assert from "node:assert/strict";
import fs from "node:fs";
import { after, describe, test } from "node:test";
import { box, tempDir } from "./lib/harness.js";
import * as sources from "./lib/sources.js";

const { ends, forget, nodeServer, pythonServer, said, shellServer, wheel } = sources;
const { npm, pypi, env } = await sources.packageIndexes();
const INSTALLS = /installing/;

describe("own code", { concurrency: 2 }, () => {
  after(() => forget(/\/dir\//));

  test("Node: an edit shows at the next start, and only a manifest's change installs", async () => {
    for (const version of ["1.0.0", "1.1.0", "2.0.0"]) npm.publish({ name: "word", version }, { "index.js": `module.exports = "v${version}";` });
    const manifest = (word) => JSON.stringify({ main: "lib/main.js", dependencies: { word, near: "file:near" } });
    const dir = tempDir({
      "package.json": manifest("1"),
      "pnpm-lock.yaml": "packages:\n\n  word@1.0.0:\n    resolution: {}\n",
      "lib/main.js": nodeServer('require("word") + require("near")'),
      "near/package.json": "{}",
      "near/index.js": 'module.exports = " near";',
      "node_modules/word/index.js": 'throw new Error("built for another system");',
    });
    const spec = `${dir}/mcp-box.yaml`;
    fs.writeFileSync(spec, JSON.stringify({ version: 1, servers: { mine: { from: "./" } } }));
    assert.match((await ends(125, ["run", "mine", "-f", spec], env)).stderr, /runs the code, and installs the dependencies/);
    assert.equal(await said([dir], env), "v1.0.0 near");

    const opening = '{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18"}}\n';
    const greeting = async () => (await box(["run", "--lazy", "--", "node", "."], { cwd: dir, input: opening })).stdout;
    assert.match(await greeting(), /"name":"f"/);
    const attempt = '[__dirname, "/workspace"].map((at) => { try { require("fs").appendFileSync(at + "/package.json", " "); } catch (error) { return error.code; } })';
    fs.writeFileSync(`${dir}/lib/main.js`, nodeServer(`[${attempt}, process.env.WORD, process.env.API_KEY]`).replace('"name":"f"', '"name":"edited"'));
    assert.match(await greeting(), /"name":"edited"/);
    const edited = await ends(0, ["call", "say", "{}", "-w", dir, "--", "env", "WORD=a b", "API_KEY=hunter2hunter2", "node", dir]);
    assert.equal(edited.stdout.trim(), "EROFS,EROFS,a b,[secret:API_KEY]");
    assert.doesNotMatch(edited.stderr, INSTALLS);

    await ends(0, ["trust", spec], env);
    assert.match((await ends(0, ["lock", "-f", spec], env)).stderr, /but not its files/);
    assert.equal(sources.readLock(spec).mine.pin.packages["node_modules/word"].version, "1.0.0");
    fs.writeFileSync(`${dir}/package.json`, manifest("2"));
    fs.writeFileSync(`${dir}/lib/main.js`, nodeServer('require("word")'));
    assert.match((await ends(125, ["run", "mine", "-f", spec], env)).stderr, /dependencies have changed since it was locked/);
    assert.equal(await said([dir], env), "v2.0.0");
  });

  test("Python: a project runs from its sources, with the versions in its own lock", async () => {
    for (const version of ["1.0", "2.0"]) pypi.files.set(...wheel("word", version, { "word.py": `TEXT = "v${version}"` }));
    const dir = tempDir({
      "pyproject.toml": '[project]\nname = "notes"\nversion = "0.3"\ndependencies = ["word"]\n[project.scripts]\nserve = "notes:main"\n',
      "uv.lock": '[[package]]\nname = "word"\nversion = "1.0"\n',
      "src/notes/__init__.py": `import importlib.metadata, word\n${pythonServer('word.TEXT + " " + importlib.metadata.version("notes")')}`,
      ".venv/lib/python3.11/site-packages/word.py": "raise SystemExit",
    });
    assert.equal((await ends(0, ["call", "say", "--", "uv", "--directory", dir, "run", "serve"], env)).stdout, "v1.0 0.3\n");
    fs.writeFileSync(`${dir}/src/notes/__init__.py`, "import absent");
    const { stderr } = await ends(1, ["tools", dir], env);
    assert.match(stderr, /add the package to pyproject.toml/);
    assert.doesNotMatch(stderr, INSTALLS);
  });

  test("a script runs in a box, and `config` writes what its line became", async () => {
    const dir = tempDir({ "server.sh": shellServer("$(cat note) $(touch note 2>&1 | grep -c Read-only)"), note: "hello" });
    assert.equal((await ends(0, ["call", "say", "--", "sh", `${dir}/server.sh`], env)).stdout, "hello 1\n");
    const { stdout } = await ends(0, ["config", "--name", "a", "--", "env", "MY_TOKEN=abcdefgh", "npx", "-y", "a@1", dir]);
    const entry = JSON.parse(stdout).mcpServers.a;
    assert.deepEqual(entry.args, ["run", "npm:a@1", "--mount", `${dir}:rw`, "--secret", "MY_TOKEN", "--", dir]);
    assert.equal(entry.env.MY_TOKEN, "abcdefgh");
    assert.match((await ends(125, ["run", "--", "npx", "--registry=x", "a"])).stderr, /cannot box that command line: .*--registry/);
    assert.match((await ends(2, ["call", "--", "npx", "a"])).stderr, /TOOL and its arguments before the --/);
  });
});
