// --package and --base, with the real apt and a repository on loopback; then `list` and `rm`.
// full/packages.root.test.js has Debian's own packages, built-ins and a native module.
import assert from "node:assert/strict";
import fs from "node:fs";
import { after, test } from "node:test";
import { debianRepository } from "./lib/debian.js";
import { tempDir } from "./lib/harness.js";
import * as sources from "./lib/sources.js";

const { ends, engine, forget, nodeServer, said } = sources;
const { npm, env: settings } = await sources.packageIndexes();
const env = { ...settings, HOME: tempDir() };
const BASE = "localhost/test/debian-base:1";
const repository = await debianRepository({ greet: { "usr/bin/greet": "#!/bin/sh\necho hello\n" } });
await repository.base(BASE, env.MCP_BOX_BASE_NODE ?? "node:22-trixie-slim");
const added = ["--base", BASE, "--package", "greet"];
const installed = async () => JSON.parse((await ends(0, ["list", "--json"], env)).stdout).images.filter(({ base }) => base === BASE);

after(async () => {
  await forget(/\/npm\/(one|two)-/);
  await engine("DELETE", `/images/${BASE}`);
});

test("two servers share the package that they ask for, and have certificates and time zones", async () => {
  const facts = 'require("child_process").execSync("greet; TZ=Asia/Tokyo date +%Z; grep -m1 BEGIN /etc/ssl/certs/ca-certificates.crt")';
  for (const name of ["one", "two"]) npm.publish({ name, version: "1.0.0", bin: "a.js" }, { "a.js": nodeServer(facts) });
  const answers = await Promise.all(["npm:one", "npm:two"].map((server) => said([server, ...added], env)));
  assert.deepEqual(answers, Array(2).fill("hello\nJST\n-----BEGIN CERTIFICATE-----"));
  assert.equal(repository.requests.filter((url) => url.endsWith("greet.deb")).length, 1);
  assert.deepEqual((await installed()).map(({ from, version, packages }) => `${from} ${version} ${packages}`).sort(),
    ["npm:one 1.0.0 greet", "npm:two 1.0.0 greet"]);
});

test("a name that Debian lacks is not read as a pattern, and the error names it", async () => {
  const { stderr } = await ends(1, ["build", "npm:one", "--base", BASE, "--package", "gre.t"], env);
  assert.match(stderr, /cannot get npm:one: apt-get failed: Unable to locate package gre\.t/);
});

test("rm removes one server's images, and its data only after a yes", async () => {
  const { mounts } = JSON.parse((await ends(0, ["inspect", "npm:one", "--data", "--json"], env)).stdout).spec;
  const data = mounts.find(({ role }) => role === "data").source;
  fs.mkdirSync(`${data}/notes`, { recursive: true });
  assert.match((await ends(1, ["rm", "npm:one", "--data"], env)).stderr, /nothing was removed/);
  assert.equal((await installed()).length, 2);
  assert(fs.existsSync(data));
  assert.match((await ends(0, ["rm", "npm:one", "--data", "--yes"], env)).stdout, /removed image .*\/one-[^]*removed data folder/);
  assert.deepEqual((await installed()).map(({ from }) => from), ["npm:two"]);
  assert(!fs.existsSync(data));

  const { Config } = await engine("GET", `/images/${(await installed())[0].tags[0]}/json`);
  const shared = JSON.parse(Config.Labels["mcp-box.facts"]).additions.at(-1);
  assert((await engine("GET", `/images/${shared}/json`)).Id, "the other server still needs the package");
  await ends(0, ["rm", "npm:two"], env);
  assert(!(await engine("GET", `/images/${shared}/json`)).Id);
});
