// Stdout is protocol only, and bytes are kept.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import fs from "node:fs";
import { after, test } from "node:test";
import { setImmediate as turn } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { demultiplex, multiplexed, noContainers, proxyEngine } from "./lib/engine.js";
import { bash, binary, box, launch, start, tempDir, until } from "./lib/harness.js";
import { assertRefused, callLine, puppet, session } from "./lib/puppet.js";

after(noContainers);
const MIB = 1 << 20;
const sha256 = (text) => createHash("sha256").update(text).digest("hex");

test("through one box", async (t) => {
  const workspace = tempDir({ "sub dir/file": "" });
  const same = tempDir();
  const server = puppet(t, ["-w", workspace, "--mount", same]);

  await t.test("a request arrives byte for byte", async () => {
    const line = ' { "id" : 1,"jsonrpc":"2.0", "method":"tools\\/call","params":{"name":"echo","arguments":{"n":12345678901234567890123,"f":1.50,"s":"\\u0000é\\u00e9"}}}\r';
    assert.equal((await server.exchange(1, line)).result.content[0].text, sha256(line));
  });

  await t.test("so does a response, while a banner goes to stderr", async () => {
    const exact = '{"jsonrpc":"2.0",  "method":"notifications/x","params":{"n":1e400,"s":"\\ud800"}}';
    await server.text("print", { to: "stdout", pieces: ['Listening \x1b[2J\n{"level":"info"}\n', exact.slice(0, 9), `${exact.slice(9)}\n`] });
    assert(server.lines.includes(exact));
    assert(server.lines.every((line) => JSON.parse(line).jsonrpc === "2.0"));
    await server.said(/Listening \\x1b\[2J\n\{"level":"info"\}\n/);
  });

  for (const bytes of [64 * 1024 + 1, 5 * MIB, 50 * MIB]) {
    await t.test(`a line of ${bytes} bytes, each way`, async () => {
      const line = callLine(2, "echo", { pad: "y".repeat(bytes - callLine(2, "echo", { pad: "" }).length) });
      assert.equal((await server.exchange(2, line)).result.content[0].text, sha256(line));
      assert((await server.text("big", { bytes })) === "x".repeat(bytes));
    });
  }

  await t.test("a message over the limit fails alone, either way", async () => {
    const request = await server.exchange("big", callLine("big", "echo", { pad: "y".repeat(64 * MIB) }));
    assert.match(request.error.message, /from the client: it is over the limit of 64 MiB/);
    assert.match((await server.call("big", { bytes: 64 * MIB })).error.message, /from the server: it is over the limit/);
    assert.equal(await server.text("big", { bytes: 1 }), "x");
  });

  await t.test("roots under a mount are translated, and the rest dropped", async () => {
    const answer = server.text("roots");
    await until("the server's request", () => server.lines.some((line) => line.includes("roots/list")));
    const roots = ["/", `${workspace}/sub dir`, "/tmp", same, `${workspace}/../x`].map((path) => ({ uri: `file://${encodeURI(path)}`, name: "n" }));
    server.send(JSON.stringify({ jsonrpc: "2.0", id: 0, result: { roots } }));
    assert.deepEqual(JSON.parse(await answer).result.roots, [
      { uri: "file:///workspace/sub%20dir", name: "n" },
      { uri: pathToFileURL(same).href, name: "n" },
    ]);
  });
});

test("a client that stops reading stops the command", async () => {
  const workspace = tempDir();
  const script = "for i in $(seq 64); do head -c 1M /dev/zero; echo $i >>progress; done";
  const child = start(["run", "shell", "-w", workspace, "--", "bash", "-c", script]);
  child.stdout.pause();
  await until("output", () => fs.existsSync(`${workspace}/progress`));
  await bash("sleep 1");
  assert(fs.readFileSync(`${workspace}/progress`, "utf8").split("\n").length < 8);
  child.stdout.resume();
  assert.equal((await child.ended).bytes.length, 64 * MIB);
});

test("stdin and stdout may be files", async () => {
  const dir = tempDir({ in: [1, 2, 3].map((id) => callLine(id, "run_command", { command: `echo ${id}` })).join("\n") });
  const stdio = [fs.openSync(`${dir}/in`), fs.openSync(`${dir}/out`, "w"), "pipe"];
  assert.equal((await box(["run", "shell"], { stdio })).status, 0);
  const answers = fs.readFileSync(`${dir}/out`, "utf8").trim().split("\n").map((line) => JSON.parse(line));
  assert.deepEqual(answers.map((answer) => answer.result.structuredContent.stdout).sort(), ["1\n", "2\n", "3\n"]);
});

test("or a terminal", async () => {
  const child = launch("/usr/bin/script", ["-qec", `${binary} run shell`, "/dev/null"]);
  child.stdin.write(`${callLine(1, "run_command", { command: "echo $((6 * 7))" })}\n`);
  await until("the answer", () => child.output().includes('"stdout":"42'));
  child.stdin.write("\x04");
  assert.equal((await child.ended).status, 0);
});

test("the engine's frames may be cut anywhere, with stderr between", async (t) => {
  function splice(client, engine) {
    let sending = Promise.resolve();
    client.pipe(engine);
    demultiplex(engine, (stream, payload) => {
      const pieces = [payload.subarray(0, 3), payload.subarray(3)].flatMap((part) => [multiplexed(stream, part), multiplexed(2, Buffer.from("x\n"))]);
      for (const byte of Buffer.concat(pieces)) sending = sending.then(() => (client.write(Buffer.of(byte)), turn()));
    });
  }
  const server = session(t, ["shell"], await proxyEngine(t, { splice }).then(({ env }) => ({ env })));
  assert.match(await server.text("run_command", { command: "echo whole" }), /^whole\n/);
});

const frame = (type, stream, payload = "", length = payload.length) =>
  Buffer.concat([Buffer.from([type, 0, stream >> 8, stream, length >> 24, length >> 16, length >> 8, length]), Buffer.from(payload, "latin1")]);
const [DATA, CREDIT, CONNECT, CLOSE, STRAIN] = [9, 11, 15, 16, 17];

for (const [what, bytes, complaint] of [
  ["an unknown frame", frame(200, 0), /unknown type/],
  ["a huge frame", frame(DATA, 2, "", 1 << 30), /over the limit/],
  ["a stream that is not open", frame(DATA, 77, "x"), /not open/],
  ["credit that it is not owed", frame(CREDIT, 1, "\x7f\xff\xff\xff"), /never sent/],
  ["a connection to an address", frame(CONNECT, 4, "\0\0\0\x50127.0.0.1"), /out of turn/],
  ["the end of a connection that never was", frame(CLOSE, 9, "\0\0\0\0"), /out of turn/],
  ["news of an unknown limit", frame(STRAIN, 0, "\0\0\x01\0"), /a limit that does not exist/],
]) {
  test(`a box that sends ${what} is killed`, async (t) => {
    function splice(client, engine) {
      client.pipe(engine);
      demultiplex(engine, (stream, payload) => client.write(multiplexed(stream, payload.includes("cue") ? Buffer.concat([payload, bytes]) : payload)));
    }
    const result = await bash("echo cue >&2; sleep 1000", [], { env: (await proxyEngine(t, { splice })).env });
    assertRefused({ ...result, stderr: result.stderr.replace("cue\n", "") }, 125, complaint);
  });
}
