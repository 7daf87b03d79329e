// Folders and git repositories to build servers from.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { tempDir } from "./harness.js";

/** The path of one of the machine's programs. */
export const findProgram = (name) => execFileSync("sh", ["-c", 'command -v "$0"', name]).toString().trim();

/** A folder with a static shell as `sh`, and these files, all executable. */
export function withShell(files) {
  const dir = tempDir({ sh: fs.readFileSync(findProgram("busybox")), ...files });
  for (const name of ["sh", ...Object.keys(files)]) fs.chmodSync(`${dir}/${name}`, 0o755);
  return dir;
}

export const git = (dir, ...words) =>
  execFileSync("git", ["-C", dir, "-c", "user.name=t", "-c", "user.email=t@example.com", ...words], {
    env: { PATH: process.env.PATH, HOME: tempDir() },
    stdio: "pipe",
  }).toString().trim();

/** Writes `files`, and commits all of `dir`, which it first makes a repository. Returns the commit's hash. */
export function commit(dir, files = {}) {
  for (const [name, text] of Object.entries(files)) fs.writeFileSync(`${dir}/${name}`, text);
  git(dir, "init", "--initial-branch=main");
  git(dir, "add", "--all");
  git(dir, "commit", "--message=work");
  return git(dir, "rev-parse", "HEAD");
}
