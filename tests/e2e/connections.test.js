// How connections behave, against servers on the host's loopback.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import net from "node:net";
import { after, test } from "node:test";
import { noContainers } from "./lib/engine.js";
import { bash, box, until } from "./lib/harness.js";
import { records, session } from "./lib/puppet.js";

after(noContainers);

async function listen(t, onConnection) {
  const sockets = [];
  const server = net.createServer({ allowHalfOpen: true }, (socket) => (sockets.push(socket), onConnection(socket.on("error", () => {}))));
  await new Promise((resolve) => server.listen({ port: 0, host: "127.0.0.1", backlog: 1024 }, resolve));
  t.after(() => (server.close(), sockets.forEach((socket) => socket.destroy())));
  const { port } = server.address();
  return { port, flags: ["--allow-host", `host.internal:${port}`], path: `/dev/tcp/host.internal/${port}` };
}

/** Runs a function in a box's Node, where `connect()` opens a connection to `port`. */
async function inNode({ port, flags }, body) {
  const script = `const connect = () => require("net").connect({ host: "host.internal", port: ${port}, allowHalfOpen: true }); (${body})()`;
  const { stdout, stderr } = await box(["run", "filesystem", ...flags, "--", "node", "-e", script]);
  return stdout + stderr;
}

test("a peer may speak first, and only the listed port is open", async (t) => {
  const database = await listen(t, (socket) => socket.end("greeting\n"));
  const other = await listen(t, () => assert.fail("reached a port that is not listed"));
  const { stdout, stderr } = await bash(`cat <${database.path}; cat <${other.path}`, database.flags);
  assert.equal(stdout, "greeting\n");
  assert.match(stderr, /Connection refused/);
});

test("half-close works, after a large upload", async (t) => {
  const origin = await listen(t, (socket) => {
    const hash = createHash("sha256");
    socket.on("data", (bytes) => hash.update(bytes)).on("end", () => socket.end(hash.digest("hex")));
  });
  const answer = await inNode(origin, () => connect().end(Buffer.alloc(20 << 20, "abcdefg")).pipe(process.stdout));
  assert.equal(answer, createHash("sha256").update(Buffer.alloc(20 << 20, "abcdefg")).digest("hex"));
  const record = (await records()).find((one) => one.event === "connection");
  assert.deepEqual([record.address, record.sent, record.received], ["127.0.0.1", 20 << 20, 64]);
});

test("what a command sends just before it exits is delivered", async (t) => {
  let received = "";
  const origin = await listen(t, (socket) => socket.on("data", (bytes) => (received += bytes)).on("end", () => socket.end()));
  await bash(`echo last words >${origin.path}`, origin.flags);
  await until("the words", () => received === "last words\n");
});

test("a peer's reset is a reset in the box", async (t) => {
  const origin = await listen(t, (socket) => socket.once("data", () => socket.resetAndDestroy()));
  const seen = await inNode(origin, () => connect().on("error", (error) => console.log(error.code)).resume().write("x"));
  assert.match(seen, /^ECONNRESET\n/);
});

test("a peer that hangs up during an upload ends it", async (t) => {
  const origin = await listen(t, (socket) => socket.once("data", () => socket.destroy()));
  assert.notEqual((await bash(`cat /dev/zero >${origin.path}`, origin.flags)).status, 0);
  assert.deepEqual((await records()).map((record) => record.event), ["start", "contact", "connection", "exit"]);
});

test("more connections than there are streams wait their turn", async (t) => {
  const held = [];
  let released = false;
  const origin = await listen(t, (socket) => (released ? socket.resume().end("ok") : held.push(socket.resume())));
  const done = inNode(origin, () => {
    let answered = 0;
    for (let i = 0; i < 400; i++) {
      const socket = connect().on("data", () => (socket.end(), ++answered === 400 && console.log("all")));
    }
  });
  await until("every stream to be taken", () => held.length >= 256);
  await bash("true");
  assert.equal(held.length, 256);
  released = true;
  held.forEach((socket) => socket.end("ok"));
  assert.equal(await done, "all\n");
});

test("stalled connections and junk for the resolver stall nothing else, and hold little", async (t) => {
  let offered = 0;
  const firehose = await listen(t, (socket) => {
    const write = () => socket.write(Buffer.alloc(1 << 20), (error) => !error && ++offered < 500 && write());
    write();
  });
  const deaf = await listen(t, (socket) => socket.pause());
  const lively = await listen(t, (socket) => socket.resume().end("lively\n"));
  const server = session(t, ["shell", ...firehose.flags, ...deaf.flags, ...lively.flags]);
  server.call("run_command", { command: `exec 3<${firehose.path}; cat /dev/zero >${deaf.path}` }).catch(() => {});
  await until("the download to begin", () => offered > 0);
  const junk = "for i in $(seq 300); do head -c $((RANDOM % 600 + 1)) /dev/urandom >/dev/udp/127.0.0.1/53; done";
  assert.match(await server.text("run_command", { command: `${junk}; cat <${lively.path}` }), /^lively\n/);
  assert(offered < 64, `${offered} MiB were taken`);
});
