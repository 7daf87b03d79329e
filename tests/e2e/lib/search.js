// Searches a running box from the host, as root: every process's environment, arguments and
// writable memory, the files that a box can write, and the engine's record of it.
import fs from "node:fs";
import { api } from "./engine.js";

const REGION_MAX_BYTES = 1 << 28; // larger ones are address space that a runtime has only reserved

function* memoryOf(pid) {
  const memory = fs.openSync(`/proc/${pid}/mem`, "r");
  for (const [, from, to] of fs.readFileSync(`/proc/${pid}/maps`, "utf8").matchAll(/^(\w+)-(\w+) rw/gm)) {
    const bytes = Buffer.allocUnsafe(Math.min(parseInt(to, 16) - parseInt(from, 16), REGION_MAX_BYTES));
    try {
      yield bytes.subarray(0, fs.readSync(memory, bytes, 0, bytes.length, parseInt(from, 16)));
    } catch (error) {
      if (error.code !== "EIO") throw error; // that one says that the region has just been given up
    }
  }
  fs.closeSync(memory);
}

function* filesBelow(folder) {
  for (const entry of fs.readdirSync(folder, { withFileTypes: true })) {
    if (entry.isDirectory()) yield* filesBelow(`${folder}/${entry.name}`);
    if (entry.isFile()) yield fs.readFileSync(`${folder}/${entry.name}`);
  }
}

/** For each of `texts`, the places of the one running box in which it is found. */
export async function searchBox(texts) {
  const [{ Id }] = (await api("GET", "/containers/json")).json;
  const record = (await api("GET", `/containers/${Id}/json`)).json;
  const namespace = fs.readlinkSync(`/proc/${record.State.Pid}/ns/pid`);
  const isInBox = (pid) => fs.existsSync(`/proc/${pid}/ns/pid`) && fs.readlinkSync(`/proc/${pid}/ns/pid`) === namespace;
  const pids = fs.readdirSync("/proc").filter((name) => /^\d+$/.test(name) && isInBox(name));
  const found = texts.map(() => new Set());
  const search = (place, contents) => {
    for (const bytes of contents) texts.forEach((text, i) => bytes.includes(text) && found[i].add(place));
  };
  search("engine", [JSON.stringify(record)]);
  for (const pid of pids) search("environment", ["environ", "cmdline"].map((name) => fs.readFileSync(`/proc/${pid}/${name}`)));
  for (const folder of Object.keys(record.HostConfig.Tmpfs)) search("files", filesBelow(`/proc/${record.State.Pid}/root${folder}`));
  for (const pid of pids) search("memory", memoryOf(pid));
  return found.map((places) => [...places]);
}
