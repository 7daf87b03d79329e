// What scripts/rigs/nix has prepared for these tests.
import assert from "node:assert/strict";
import { launch } from "../e2e/lib/harness.js";
import { arch, ownFlake } from "../e2e/lib/images.js";

assert(process.env.RIG_NIXPKGS, "run these tests with scripts/rigs/nix");

export const system = { amd64: "x86_64-linux", arm64: "aarch64-linux" }[arch];
export const flake = ownFlake();

/** Store paths of the two checkouts. Home Manager's may be empty. */
export const nixpkgs = process.env.RIG_NIXPKGS;
export const homeManager = process.env.RIG_HOME_MANAGER;
/** A flake reference to that nixpkgs over the machine's own programs: see native/flake.nix. */
export const nativeNixpkgs = `path:${process.env.RIG_NATIVE_NIXPKGS}`;

/** The variables that lead Nix, and mcp-box's calls of it, to the rig's store. */
export const nixEnv = {
  ...Object.fromEntries(Object.entries(process.env).filter(([name]) => /^NIX_(\w+_DIR|REMOTE)$/.test(name))),
  MCP_BOX_NIX: process.env.MCP_BOX_TEST_NIX,
  PATH: process.env.PATH,
};

/** Runs Nix to its end. */
export function runNix(words, env = {}) {
  const child = launch(nixEnv.MCP_BOX_NIX, ["--extra-experimental-features", "nix-command flakes", ...words], { env: { ...nixEnv, ...env } });
  child.stdin.end();
  return child.ended;
}

/** The same, where it has to succeed. Returns its stdout. */
export async function nix(...words) {
  const { status, stdout, stderr } = await runNix(words);
  assert.equal(status, 0, stderr);
  return stdout.trim();
}

/** The words that make our flake use this nixpkgs. */
export const using = (reference) => ["--no-write-lock-file", "--override-input", "nixpkgs", reference];
