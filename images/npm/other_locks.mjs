// Reads the versions in a lock of pnpm, Bun or Yarn 2 and later, none of which npm reads.
import fs from "node:fs";

const NAME = String.raw`((?:@[\w.-]+/)?[\w.-]+)`;
const VERSION = String.raw`(\d+\.\d+\.\d+(?:[-+][\w.+-]+)?)`;
// How each lock spells a package of the registry.
const ENTRIES = {
  "pnpm-lock.yaml": String.raw`^  ['"]?/?${NAME}[@/]${VERSION}`,
  "bun.lock": String.raw`^\s*"[^"\n]+": \["${NAME}@${VERSION}"`,
  "yarn.lock": String.raw`^  resolution: "${NAME}@npm:${VERSION}"`,
};

/** How many leading numbers a version shares with a range such as ^1.2.0. */
function likeness(version, range) {
  const [own, wanted] = [version, range].map((text) => text.match(/\d+/g) ?? []);
  const first = own.findIndex((number, at) => number !== wanted[at]);
  return first < 0 ? own.length : first;
}

/** For each package in the current folder's lock, the version to put at the top of node_modules. */
function lockedVersions(ranges) {
  const versions = new Map();
  for (const [file, entry] of Object.entries(ENTRIES)) {
    if (versions.size > 0 || !fs.existsSync(file)) continue;
    for (const [, name, version] of fs.readFileSync(file, "utf8").matchAll(new RegExp(entry, "gm"))) {
      const range = String(ranges[name] ?? "");
      if (!versions.has(name) || likeness(version, range) >= likeness(versions.get(name), range)) versions.set(name, version);
    }
  }
  return versions;
}

/** Writes those versions as a package-lock.json of the oldest form, which npm completes from the
 * registry. npm keeps each version that suits. Returns whether there were any. */
export function convertOtherLock() {
  if (fs.existsSync("package-lock.json") || fs.existsSync("npm-shrinkwrap.json")) return false;
  const own = JSON.parse(fs.readFileSync("package.json", "utf8"));
  const versions = lockedVersions({ ...own.devDependencies, ...own.optionalDependencies, ...own.dependencies });
  if (versions.size === 0) return false;
  const dependencies = Object.fromEntries([...versions].map(([name, version]) => [name, { version }]));
  fs.writeFileSync("package-lock.json", JSON.stringify({ lockfileVersion: 1, dependencies }));
  fs.rmSync("yarn.lock", { force: true });
  return true;
}
