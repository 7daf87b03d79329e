// Folders and git repositories to build servers from.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { tempDir } from "./harness.js";

const busybox = fs.readFileSync(execFileSync("sh", ["-c", "command -v busybox"]).toString().trim());

/** A folder with a static shell as `sh`, and these files, all executable. */
export function withShell(files) {
  const dir = tempDir({ sh: busybox, ...files });
  for (const name of ["sh", ...Object.keys(files)]) fs.chmodSync(`${dir}/${name}`, 0o755);
  return dir;
}

export const git = (dir, ...words) =>
  execFileSync("git", ["-C", dir, "-c", "user.name=t", "-c", "user.email=t@example.com", ...words], {
    env: { PATH: process.env.PATH, HOME: tempDir() },
    stdio: "pipe",
  }).toString().trim();

export function commit(dir, files = {}) {
  for (const [name, text] of Object.entries(files)) fs.writeFileSync(`${dir}/${name}`, text);
  git(dir, "init", "--initial-branch=main");
  git(dir, "add", "--all");
  git(dir, "commit", "--message=work");
  return git(dir, "rev-parse", "HEAD");
}
