// Loaded before every Node server, through NODE_OPTIONS. Folders that share a disk on the host are
// separate mounts in a box, and the kernel does not rename from one mount to another (EXDEV). Such a
// rename is made by copying instead, so that a server which moves files works as it does unboxed.
"use strict";
const fs = require("node:fs");
const path = require("node:path");
const { randomUUID } = require("node:crypto");
const { syncBuiltinESMExports } = require("node:module");
const { fileURLToPath } = require("node:url");

const { rename, renameSync } = fs;
const renameAsync = fs.promises.rename;

/**
 * The path with its folder's links resolved. Its last part may itself be the link to move.
 * @param {fs.PathLike} given
 * @returns {string}
 */
function realPath(given) {
  const text = given instanceof URL ? fileURLToPath(given) : String(given);
  return path.join(fs.realpathSync.native(path.dirname(text)), path.basename(text));
}

/**
 * Whether `source` is a mount or holds one, such as a protected path, and so cannot be removed whole.
 * @param {string} source
 * @returns {boolean}
 */
function holdsMount(source) {
  const lines = fs.readFileSync("/proc/self/mountinfo", "utf8").trimEnd().split("\n");
  return lines.some((line) => {
    const escaped = line.split(" ")[4];
    const mountPoint = escaped.replace(/\\([0-7]{3})/g, (_, octal) => String.fromCharCode(parseInt(octal, 8)));
    return `${mountPoint}/`.startsWith(`${source}/`);
  });
}

/**
 * Finishes a rename that failed with `error`, or throws. The source is removed last, and the
 * destination appears in one step, so a failure at any point leaves a whole copy.
 * @param {NodeJS.ErrnoException} error
 * @param {fs.PathLike} from
 * @param {fs.PathLike} to
 * @returns {void}
 */
function moveByCopying(error, from, to) {
  if (error.code !== "EXDEV") throw error;
  const source = realPath(from);
  const destination = realPath(to);
  if (holdsMount(source)) {
    const message = `EBUSY: '${source}' cannot be moved, as it is or holds a mounted or protected path`;
    throw Object.assign(new Error(message), { code: "EBUSY", syscall: "rename" });
  }
  fs.accessSync(path.dirname(source), fs.constants.W_OK);

  const copy = path.join(path.dirname(destination), `.moving-${randomUUID()}`);
  try {
    fs.cpSync(source, copy, { recursive: true, preserveTimestamps: true, verbatimSymlinks: true });
    renameSync(copy, destination);
  } finally {
    fs.rmSync(copy, { recursive: true, force: true });
  }
  fs.rmSync(source, { recursive: true });
}

fs.renameSync = (from, to) => {
  try {
    renameSync(from, to);
  } catch (error) {
    moveByCopying(error, from, to);
  }
};

fs.promises.rename = (from, to) => renameAsync(from, to).catch((error) => moveByCopying(error, from, to));

fs.rename = (from, to, done) =>
  rename(from, to, (error) => {
    try {
      if (error) moveByCopying(error, from, to);
    } catch (failure) {
      return done(failure);
    }
    done(null);
  });

syncBuiltinESMExports();
