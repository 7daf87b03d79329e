// Talks to a boxed server line by line, so that tests can send what no SDK would.
import assert from "node:assert/strict";
import fs from "node:fs";
import { createInterface } from "node:readline";
import { box, home, start, tempDir, until } from "./harness.js";

const script = fs.readFileSync(new URL("../fixtures/puppet.cjs", import.meta.url));
const puppetEntry = {
  from: "filesystem",
  command: ["node", "/puppet/puppet.cjs"],
  mounts: [`${tempDir({ "puppet.cjs": script })}:/puppet`],
};

/** Writes the user's servers.yaml, in which `puppet` is always defined. */
export function defineServers(servers = {}) {
  fs.mkdirSync(`${home}/.config/mcp-box`, { recursive: true });
  fs.writeFileSync(`${home}/.config/mcp-box/servers.yaml`, JSON.stringify({ version: 1, servers: { puppet: puppetEntry, ...servers } }));
}
defineServers();

export const callLine = (id, name, args = {}) =>
  JSON.stringify({ method: "tools/call", params: { name, arguments: args }, jsonrpc: "2.0", id });

/** Starts `mcp-box run ARGS`, or another `verb`, until the end of test `t`. */
export function session(t, args, { verb = "run", ...options } = {}) {
  const child = start([verb, ...args], { collect: false, ...options });
  const lines = [];
  const waiting = new Map();
  let lastId = 1000;
  createInterface({ input: child.stdout }).on("line", (line) => {
    const message = JSON.parse(line);
    lines.push(line);
    if (!message.method) waiting.get(Array.isArray(message) ? "batch" : message.id)?.(message);
  });
  const send = (line) => child.stdin.write(`${line}\n`);
  /** Sends a line, and waits for the response that has this id. */
  const exchange = (id, line) =>
    new Promise((resolve, reject) => {
      waiting.set(id, resolve);
      child.ended.then(() => reject(new Error(`no answer to ${id}: ${child.errors}`)));
      send(line);
    });
  const request = (method, params) => exchange(++lastId, JSON.stringify({ jsonrpc: "2.0", id: lastId, method, params }));
  const call = (name, args = {}) => request("tools/call", { name, arguments: args });
  async function text(name, args) {
    const response = await call(name, args);
    assert(response.result, JSON.stringify(response));
    return response.result.content.map((part) => part.text).join("\n");
  }
  const close = () => (child.stdin.end(), child.ended);
  const said = (pattern) => until(`${pattern} on stderr`, () => pattern.test(child.errors));
  t.after(() => (child.kill(), child.ended));
  return { child, lines, send, exchange, request, call, text, close, said };
}

export const puppet = (t, flags = [], options = {}) => session(t, ["puppet", ...flags], options);

/** The parsed output of a verb that has to succeed. */
export async function json(args, options) {
  const { status, stdout, stderr } = await box(args, options);
  assert.equal(status, 0, stderr);
  return JSON.parse(stdout);
}

export const logFolder = `${home}/.local/state/mcp-box/logs`;
export const newestBox = async (options) => (await json(["ps", "--all", "--json"], options))[0];

/** The audit records of a box; by default, of the newest. */
export async function records(id) {
  const text = fs.readFileSync(`${logFolder}/${id ?? (await newestBox()).id}.jsonl`, "utf8");
  return text.split("\n").slice(0, -1).map((line) => JSON.parse(line));
}

/** Asserts that a run failed with this status, one line on stderr and nothing on stdout. */
export function assertRefused(result, status, pattern) {
  assert.match(result.stderr, pattern);
  assert.match(result.stderr, /^mcp-box: [^\n]+\n$/);
  assert.deepEqual([result.status, result.stdout], [status, ""]);
}
