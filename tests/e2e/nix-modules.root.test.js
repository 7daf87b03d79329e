// What can be checked of the Nix modules without nixpkgs. tests/nix has the rest.
import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { must, root } from "./lib/images.js";

const modules = `${root}/nix/modules`;

test("the modules parse, and have an option for every key of a spec", async () => {
  const files = fs.readdirSync(modules).map((file) => `${modules}/${file}`);
  await must("nix-instantiate", ["--store", "dummy://", "--parse", ...files]);
  const keys = [...fs.readFileSync(`${root}/src/spec/options.c`, "utf8").matchAll(/\.key = "([\w.]+)"/g)];
  const common = fs.readFileSync(`${modules}/common.nix`, "utf8");
  const names = keys.map(([, key]) => key.replace(/_(.)/g, (_, letter) => letter.toUpperCase()));
  assert(names.length > 30);
  assert.deepEqual(names.filter((name) => !common.replaceAll('"', "").includes(` ${name} = unset `)), [], "add these to nix/modules/common.nix");
});
