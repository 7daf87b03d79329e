// What npx and uvx can ask for beside a package's name, and nix: packages; each with its lock.
import assert from "node:assert/strict";
import fs from "node:fs";
import { after, before, describe, test } from "node:test";
import { debianRepository } from "../lib/debian.js";
import { tempDir } from "../lib/harness.js";
import { nixSettings } from "../lib/images.js";
import { commit, withShell } from "../lib/projects.js";
import * as sources from "../lib/sources.js";

const { ends, engine, forget, moved, nodeServer, pythonProject, pythonServer, readLock, said, specOf, wheel } = sources;
const { npm, pypi, env } = await sources.packageIndexes();
const rewrite = (spec, servers) => specOf(servers, env, spec.replace(/\/[^/]*$/, ""));

describe("further choices", { concurrency: 2 }, () => {
  before(() => forget());
  after(() => forget());

  test("a tarball runs with a further npm package, needs trust, and is locked with both", async () => {
    npm.publish({ name: "packed", version: "2.0.0", bin: "a.js" }, { "a.js": nodeServer('require("plugin")') });
    npm.publish({ name: "plugin", version: "1.0.0" }, { "index.js": 'module.exports = "first";' });
    const servers = { packed: { from: `npm:http://${npm.host}/packed/-/packed-2.0.0.tgz`, with: "plugin" } };
    const untrusted = `${tempDir({ "mcp-box.yaml": JSON.stringify({ version: 1, servers }) })}/mcp-box.yaml`;
    assert.match((await ends(125, ["run", "packed", "-f", untrusted], env)).stderr, /trust/);

    const spec = await specOf(servers, env);
    await ends(0, ["lock", "-f", spec], env);
    assert.match(readLock(spec).packed.pin.packages["node_modules/mcp-box-server"].integrity, /^sha512-/);
    npm.publish({ name: "plugin", version: "1.1.0" }, { "index.js": 'module.exports = "second";' });
    await forget(/\/packed-/);
    const there = await moved(spec, env);
    assert.equal(await said(["packed", "-f", there.spec], there.env), "first");
  });

  test("a Python package gets --with, and a lock holds to the set that it was made with", async () => {
    pypi.files.set(...wheel("host", "1.0", { "host.py": pythonServer('__import__("os").popen("/opt/server/bin/python -m extra").read()') }, { script: "host" }));
    pypi.files.set(...wheel("extra", "1.0", { "extra.py": 'print("extra")' }));
    const spec = await specOf({ host: { from: "pypi:host" } }, env);
    await ends(0, ["lock", "-f", spec], env);
    assert.match((await ends(125, ["run", "host", "-f", spec, "--with", "extra"], env)).stderr, /not what it was locked with/);
    await rewrite(spec, { host: { from: "pypi:host", with: ["extra==1.0"] } });
    await ends(0, ["lock", "-f", spec], env);
    assert.deepEqual(Object.keys(readLock(spec).host.pin.packages), ["extra", "host"]);
    assert.equal(await said(["host", "-f", spec], env), "extra");
  });

  test("--python is checked against a base that was chosen", async () => {
    const base = ["--base", env.MCP_BOX_BASE_PYTHON ?? "python:3.13-slim-trixie"];
    pypi.files.set(...wheel("which", "1.0", { "which.py": pythonServer("sys.version[:4]") }, { script: "which" }));
    assert.equal(await said(["pypi:which", "--python", "3.13", ...base], env), "3.13");
    assert.match((await ends(1, ["build", "pypi:which", "--python", "3.1", ...base], env)).stderr, /asks for 3\.1, but .* has 3\.13/);
  });

  test("--build-from takes a project in a folder, past the repository's Dockerfile", async () => {
    const project = pythonProject(wheel("inner", "1.0", { "inner.py": pythonServer('"inner"') }, { script: "inner" }));
    const dir = tempDir(Object.fromEntries(Object.entries({ ...project, Dockerfile: "FROM none" }).map(([name, bytes]) => [`src/api/${name}`, bytes])));
    commit(dir);
    assert.equal(await said([`git:${dir}`, "--build-from", "src/api/pyproject.toml"], env), "inner");
    assert.match((await ends(1, ["build", `git:${dir}`, "--build-from", "api/pyproject.toml"], env)).stderr, /has no folder api/);
  });

  test("a lock holds the packages and the base", async (t) => {
    const base = "localhost/test/locked-base:1";
    const repository = await debianRepository({ greet: { "usr/bin/greet": "#!/bin/sh\necho hello\n" } });
    await repository.base(base, env.MCP_BOX_BASE_NODE ?? "node:22-trixie-slim");
    t.after(() => engine("DELETE", `/images/${base}`));
    npm.publish({ name: "greeter", version: "1.0.0", bin: "a.js" }, { "a.js": nodeServer('require("child_process").execSync("greet")') });
    const spec = await specOf({ greeter: { from: "npm:greeter", base, packages: ["greet"] } }, env);
    await ends(0, ["lock", "-f", spec], env);
    assert(["has the package greet", `is installed on ${base}`].every((text) => readLock(spec).greeter.permissions.includes(text)));
    assert.equal(await said(["greeter", "-f", spec], env), "hello");
    assert.match((await ends(125, ["run", "greeter", "-f", spec, "--package", "git"], env)).stderr, /lock permits: "has the package git"/);
  });

  test("a built-in gets a Nix package's closure, and the lock spells its flake from the spec's folder", async (t) => {
    // A box has its own /tmp, which would hide a store that lay there.
    const nix = { ...env, ...nixSettings(), NIX_STORE_DIR: fs.mkdtempSync("/var/cache/mcp-box-e2e-store-") };
    t.after(() => fs.rmSync(nix.NIX_STORE_DIR, { recursive: true }));
    const system = `${{ x64: "x86_64", arm64: "aarch64" }[process.arch]}-linux`;
    const tools = withShell({ "flake.nix": `{ outputs = { self }: let
      make = name: script: derivation { inherit name; system = "${system}"; builder = "\${self}/sh"; args = [ "-c" script ]; };
      words = make "words" "echo from nix > $out";
    in { packages.${system}.default = make "tool" "mkdir -p $out/bin; echo cat \${words} > $out/bin/tool; chmod +x $out/bin/tool"; }; }` });
    const dir = tempDir();
    fs.cpSync(tools, `${dir}/tools`, { recursive: true });
    const spec = await specOf({ work: { from: "shell", packages: ["nix:./tools"] } }, nix, dir);
    await ends(0, ["lock", "-f", spec], nix);
    assert(readLock(spec).work.permissions.includes("has the package nix:./tools"));
    assert.equal((await ends(0, ["run", "work", "-f", spec, "--", "sh", "-c", "tool"], env)).stdout, "from nix\n");
    assert.match((await ends(0, ["rm", "work", "-f", spec], env)).stdout, /^removed image localhost\/mcp-box\/built-in\/shell:\w+\n(freed .*\n)?$/);
  });
});
