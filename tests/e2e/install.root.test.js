// `make install`, and what `make` says when something is missing.
import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { box, tempDir } from "./lib/harness.js";
import { must, root } from "./lib/images.js";

test("make install and uninstall honour PREFIX and DESTDIR", async () => {
  const stage = `${tempDir()}/with space`;
  const make = (target) => must("make", ["-C", root, target, "PREFIX=/opt/box", `DESTDIR=${stage}`]);
  await make("install");
  assert.deepEqual(fs.readdirSync(stage), ["opt"]);
  assert.equal(await must(`${stage}/opt/box/bin/mcp-box`, ["version"]), (await box(["version"])).stdout);
  for (const file of ["man/man1/mcp-box.1", "bash-completion/completions/mcp-box", "zsh/site-functions/_mcp-box",
    "fish/vendor_completions.d/mcp-box.fish"])
    assert.match(fs.readFileSync(`${stage}/opt/box/share/${file}`, "utf8"), /SYNOPSIS|__complete/);
  await make("uninstall");
  assert.equal(await must("find", [stage, "!", "-type", "d"]), "");
});

test("SHARED= installs the binary alone", async () => {
  const stage = tempDir();
  await must("make", ["-C", root, "install", "SHARED=", "PREFIX=", `DESTDIR=${stage}`]);
  assert.equal(await must("find", [stage, "-type", "f"]), `${stage}/bin/mcp-box\n`);
});

test("make stops at once, and says what to install, without a library or a Mac's zig", async () => {
  const build = tempDir();
  const make = (...words) => must("make", ["-C", root, `BUILD=${build}`, ...words]);
  await assert.rejects(make("PKG_CONFIG=false"), /does not find all of libcurl .*docs\/install\.md/);
  await assert.rejects(make("SYSTEM=Darwin", "PKG_CONFIG=false"), /does not find .*run scripts\/brew-packages/);
  await assert.rejects(make("SYSTEM=Darwin", "ZIG=no-such-zig"), /needs zig to compile; run scripts\/brew-packages/);
  assert.deepEqual(fs.readdirSync(build), []);
});
