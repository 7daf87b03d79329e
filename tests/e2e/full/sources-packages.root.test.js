// npm: and pypi: sources, installed by the real package managers from indexes on loopback.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import fs from "node:fs";
import { after, before, describe, test } from "node:test";
import { connect, sdks, textOf } from "../lib/clients.js";
import { isPodman } from "../lib/engine.js";
import { tempDir } from "../lib/harness.js";
import * as sources from "../lib/sources.js";

const { ends, engine, forget, lockOf, moved, nodeServer, readLock, said, specOf, wheel } = sources;
const { npm, pypi, env } = await sources.packageIndexes();

const entity = { name: "Ada", entityType: "person", observations: ["wrote Note G ✓"] };
const thought = { thought: "first", nextThoughtNeeded: true, thoughtNumber: 1, totalThoughts: 2 };
const official = {
  everything: [
    ["echo", { message: "héllo\n" }],
    ["get-sum", { a: 0.1, b: 0.2 }],
    ["get-tiny-image", {}],
    ["get-structured-content", { location: "Chicago" }],
    ["get-annotated-message", { messageType: "error", includeImage: true }],
  ],
  memory: [["create_entities", { entities: [entity] }], ["search_nodes", { query: "Note G" }], ["read_graph", {}]],
  "sequential-thinking": [["sequentialthinking", thought], ["sequentialthinking", { ...thought, thoughtNumber: 2 }]],
};
const packageOf = (name) => `@modelcontextprotocol/server-${name}`;

/** A server's tools and its answers to the calls above. `prefix` is what a gateway puts before its names. */
async function answersOf(client, name, prefix = "") {
  const own = (items) => items.filter((item) => item.name.startsWith(prefix)).map((item) => ({ ...item, name: item.name.slice(prefix.length) }));
  const answers = { tools: own((await client.listTools()).tools), results: [] };
  for (const [tool, args] of official[name]) {
    const result = await client.callTool({ name: prefix + tool, arguments: args });
    assert(!result.isError, textOf(result));
    answers.results.push(result);
  }
  if (name === "everything") answers.prompt = await client.getPrompt({ name: `${prefix}args-prompt`, arguments: { city: "Oslo" } });
  return answers;
}

describe("npm and Python packages", { concurrency: 2 }, () => {
  before(() => forget());
  after(() => forget());

  test("the official servers answer as they do outside a box, through run and through serve", async (t) => {
    const names = Object.keys(official);
    const outside = {};
    await Promise.all(names.map(async (name) => {
      const script = `${sources.testsDir}/node_modules/${packageOf(name)}/dist/index.js`;
      const options = { command: process.execPath, env: { MEMORY_FILE_PATH: `${tempDir()}/memory.jsonl` } };
      outside[name] = await answersOf(await connect(t, sdks[0], [script], options), name);
      // Two at once share one installation.
      const starts = await Promise.all([1, 2].map(() => ends(0, ["tools", `npm:${packageOf(name)}`], env)));
      assert(starts.some(({ stderr }) => stderr.includes("joining")), starts[0].stderr);
    }));

    // With no settings, no registry is within reach.
    for (const name of names) {
      const client = await connect(t, sdks[0], ["run", `npm:${packageOf(name)}`]);
      assert.deepEqual(await answersOf(client, name), outside[name]);
      await client.close();
    }
    const spec = await specOf(Object.fromEntries(names.map((name) => [name, { from: `npm:${packageOf(name)}` }])));
    const gateway = await connect(t, sdks[0], ["serve", "-f", spec], { env: { MCP_BOX_SERVE_WAIT: "100" } });
    for (const name of names) {
      const { tools, ...rest } = await answersOf(gateway, name, `${name}__`);
      // A gateway does not route tasks, so it says nothing of them.
      const plain = (list) => list.filter((tool) => tool.execution?.taskSupport !== "required").map(({ execution, ...tool }) => tool);
      assert.deepEqual({ ...rest, tools: plain(tools) }, { ...outside[name], tools: plain(outside[name].tools) });
    }
    await gateway.close();

    await t.test("memory remembers across runs, by its source or its profile's name", async () => {
      const { stdout } = await ends(0, ["call", "memory", "read_graph"]);
      assert.deepEqual(JSON.parse(stdout).entities, [entity]);
    });

    await t.test("a lock holds their whole trees, and withholds nothing from a capable client", async () => {
      await ends(0, ["lock", "-f", spec, "everything"]);
      const { packages } = readLock(spec).everything.pin;
      assert(Object.keys(packages).length > 50);
      for (const entry of Object.values(packages)) assert.match(entry.integrity, /^sha512-/);
      assert(!fs.readFileSync(lockOf(spec), "utf8").includes(npm.host));
      const capabilities = { sampling: {}, elicitation: { form: {} }, roots: {} };
      const list = async (args) => (await (await connect(t, sdks[0], args, { capabilities })).listTools()).tools;
      const [locked, free] = await Promise.all([list(["run", "everything", "-f", spec]), list(["run", `npm:${packageOf("everything")}`])]);
      assert(free.length > outside.everything.tools.length);
      assert.deepEqual(locked, free);
    });
  });

  test("an npm package: programs, install scripts, the read-only root, and its lock", async () => {
    const release = (version, word) => {
      npm.publish({ name: "words", version }, { "index.js": `module.exports = "${word}";` });
      npm.publish(
        {
          name: "@test/twins",
          version,
          bin: { left: "left.js", right: "right.js" },
          dependencies: { words: "^1.0.0" },
          scripts: { postinstall: "env > seen.txt; cat /build/*.json >> seen.txt" },
        },
        {
          "left.js": nodeServer('[require("words"), require("fs").existsSync(__dirname + "/seen.txt"), process.argv.slice(2)]'),
          "right.js": nodeServer('require("fs").writeFileSync(__dirname + "/state.json", "")'),
        },
      );
    };
    release("1.0.0", "old");
    const twins = "npm:@test/twins";
    const first = await ends(125, ["run", twins], env);
    assert.match(first.stderr, /did not run the install scripts of @test\/twins[^]*version 1\.0\.0[^]*several programs: choose with --bin NAME.* left, right/);
    assert.match((await ends(125, ["run", twins, "--bin", "lift"])).stderr, /no program lift: choose with --bin/);
    assert.equal(await said([twins, "--bin", "left", "--", "a b"]), "old,false,a b");
    assert.match((await ends(1, ["call", twins, "say", "--bin", "right"])).stderr, /read-only.*add --data/);

    const spec = await specOf({ twins: { from: twins, bin: "left" } });
    await ends(0, ["lock", "-f", spec]);
    release("1.1.0", "new");
    await forget(/twins/);
    const there = await moved(spec, env);
    assert.equal(await said(["twins", "-f", there.spec], there.env), "old,false,");
    await ends(0, ["lock", "--check", "-f", there.spec], there.env);

    await specOf({ twins: { from: twins, bin: "left", install_scripts: true } }, there.env, there.spec.replace(/\/[^/]*$/, ""));
    assert.match((await ends(125, ["run", "twins", "-f", there.spec], there.env)).stderr, /more than the lock permits: "runs install scripts"/);
    const { stdout } = await ends(0, ["lock", "--update", "-f", there.spec], there.env);
    assert.match(stdout, /- pin.packages.node_modules\/words: "1.0.0"\n {2}\+ pin.packages.node_modules\/words: "1.1.0"/);
    assert.equal(await said(["twins", "-f", there.spec], there.env), "new,true,");
    const seen = await ends(0, ["run", "twins", "-f", there.spec, "--exec", "--", "cat", "/opt/server/node_modules/@test/twins/seen.txt"], there.env);
    assert.match(seen.stdout, /npm_lifecycle_event=postinstall/);
    assert.doesNotMatch(seen.stdout, /s3cret/);
    for (const tag of await sources.sourceTags()) {
      assert.doesNotMatch(JSON.stringify([await engine("GET", `/images/${tag}/history`), await engine("GET", `/images/${tag}/json`)]), /s3cret/);
    }
  });

  test("a Python package: wheels only, and a lock whose hashes are checked", async () => {
    const publish = (...args) => pypi.files.set(...wheel(...args));
    const native = ["x86_64", "aarch64"].map((machine) => wheel("word", "1.0", { "word.py": "WORD = 'old'" }, { tag: `py3-none-manylinux2014_${machine}` }));
    for (const entry of native) pypi.files.set(...entry);
    publish("py_server", "1.0", { "py_server.py": `import word\n${sources.pythonServer("word.WORD")}` }, { requires: ["word"], script: "serve-it" });
    // A newer release with no wheel is passed over: building it would run its code.
    pypi.files.set("word-9.0.tar.gz", Buffer.from("never fetched"));
    assert.equal(await said(["pypi:Py.Server"], env), "old");
    assert(!pypi.requests.some((url) => url.includes(".tar.gz")));

    const spec = await specOf({ py: { from: "pypi:py-server" } });
    await ends(0, ["lock", "-f", spec]);
    const hashes = native.map(([, bytes]) => `sha256:${createHash("sha256").update(bytes).digest("hex")}`).sort();
    assert.deepEqual(readLock(spec).py.pin.packages.word, { version: "1.0", hashes });

    publish("word", "2.0", { "word.py": "WORD = 'new'" });
    await forget(/py-server/);
    const there = await moved(spec, env);
    for (const [name] of native) pypi.files.set(name, wheel("word", "1.0", { "word.py": "WORD = 'swapped'" })[1]);
    assert.match((await ends(125, ["run", "py", "-f", there.spec], there.env)).stderr, /cannot get pypi:py-server: pip install failed: .*HASHES/);
    for (const entry of native) pypi.files.set(...entry);
    assert.equal(await said(["py", "-f", there.spec], there.env), "old");
  });

  test("on a base with no bytecode, Python's library is compiled once for all packages", async (t) => {
    const base = "localhost/no-bytecode";
    const Dockerfile = `FROM ${env.MCP_BOX_BASE_PYTHON ?? "python:3.13-slim-trixie"}\nRUN find /usr -name '*.pyc' -delete`;
    assert.match(await engine("POST", `/build?t=${base}&networkmode=host`, sources.tar(tempDir({ Dockerfile }), ".")), /Successfully tagged/);
    t.after(() => engine("DELETE", `/images/${base}`));
    const layers = [];
    for (const name of ["one", "two"]) {
      const files = { [`${name}.py`]: `import os\n${sources.pythonServer("str(os.path.exists(json.__spec__.cached))")}` };
      pypi.files.set(...wheel(name, "1.0", files, { script: name }));
      assert.equal(await said([`pypi:${name}`], { ...env, MCP_BOX_BASE_PYTHON: base }), "True");
      const tag = (await sources.sourceTags()).find((tag) => tag.includes(`pypi/${name}`));
      layers.push((await engine("GET", `/images/${tag}/json`)).RootFS.Layers);
    }
    const compiled = (await engine("GET", `/images/${base}/json`)).RootFS.Layers.length;
    // Podman is told to keep no layer of a build, and the containerd store forgets the steps of a draft.
    const usesContainerd = JSON.stringify((await engine("GET", "/info")).DriverStatus).includes("io.containerd.snapshotter");
    if (!isPodman && !usesContainerd) assert.equal(layers[0][compiled], layers[1][compiled]);
  });

  test("no package's code runs unasked, even if it is named by URL", async () => {
    npm.publish({ name: "sly", version: "1.0.0", dependencies: { other: "git://127.0.0.1:1/other" } }, {});
    assert.match((await ends(125, ["run", "npm:sly"], env)).stderr, /would run a program as it is fetched/);

    const project = tempDir(sources.pythonProject(wheel("made", "1.0", { "made.py": "WORD = 'built'" })));
    pypi.files.set("made-1.0.tar.gz", sources.tar(project, "-z", "--transform=s,^\\.,made-1.0,", "."));
    const needs = { requires: [`made @ http://${pypi.host}/files/made-1.0.tar.gz`], script: "sly" };
    pypi.files.set(...wheel("sly", "1.0", { "sly.py": `import made\n${sources.pythonServer("made.WORD")}` }, needs));
    assert.match((await ends(125, ["run", "pypi:sly"], env)).stderr, /cannot get pypi:sly: .*built from source, which --install-scripts allows/);
    assert.equal(await said(["pypi:sly", "--install-scripts"], env), "built");
  });

  test("neither a wheel nor a lock puts files where the build would run them", async () => {
    const files = { "stray.py": "def main(): print('mcp-box cause: its code ran'); return 1" };
    pypi.files.set(...wheel("stray", "1.0", files, { script: "../../../out/usr/local/bin/ln" }));
    const { stderr } = await ends(125, ["run", "pypi:stray"], env);
    assert.match(stderr, /cannot get pypi:stray: pip install failed: .*outside/);

    npm.publish({ name: "plain", version: "1.0.0", bin: "a.js" }, { "a.js": nodeServer("1") });
    const spec = await specOf({ plain: { from: "npm:plain" } });
    await ends(0, ["lock", "-f", spec], env);
    const lock = fs.readFileSync(lockOf(spec), "utf8");
    fs.writeFileSync(lockOf(spec), lock.replace('"node_modules/plain"', '"node_modules/../../../build"'));
    await ends(0, ["trust", spec]);
    assert.match((await ends(125, ["run", "plain", "-f", spec], env)).stderr, /has a package outside its folder/);
  });
});

test("those builds have left no stage behind that knows a registry's token", sources.assertNoImageHasTheToken);
