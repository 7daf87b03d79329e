// --checkpoint, diff and undo, on real boxes. tests/unit/checkpoint has the fine points.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { connect, sdks, textOf } from "./lib/clients.js";
import { bash, binary, box, launch, start, tempDir, until } from "./lib/harness.js";

/** A workspace, and a state folder in which the test's boxes are the only ones. */
function setUp(files) {
  const dir = tempDir(files);
  const env = { XDG_STATE_HOME: tempDir() };
  const run = async (args, status = 0) => {
    const result = await box(args, { env });
    assert.equal(result.status, status, result.stderr);
    return result;
  };
  const records = async () => (await run(["logs", "--json"])).stdout.trim().split("\n").map(JSON.parse);
  return {
    dir,
    env,
    run,
    flags: ["-w", dir, "--checkpoint"],
    records: async (event) => (await records()).filter((record) => record.event === event),
    read: (name) => fs.readFileSync(path.join(dir, name), "utf8"),
    write: (name, text) => fs.writeFileSync(path.join(dir, name), text),
    sh: (script) => execFileSync("sh", ["-ec", script], { cwd: dir, encoding: "utf8" }),
  };
}

/** Every name, mode, owner, link target and byte under `dir`. */
function treeOf(dir) {
  const { mode, uid } = fs.lstatSync(dir);
  const type = mode & fs.constants.S_IFMT;
  if (type === fs.constants.S_IFLNK) return { uid, target: fs.readlinkSync(dir) };
  if (type === fs.constants.S_IFREG) return { mode, uid, bytes: fs.readFileSync(dir, "hex") };
  return { mode, uid, children: fs.readdirSync(dir).map((name) => [name, treeOf(path.join(dir, name))]) };
}

async function shell(t, place, flags = place.flags) {
  const client = await connect(t, sdks[0], ["run", "shell", ...flags], { env: place.env });
  return {
    call: (command) => client.callTool({ name: "run_command", arguments: { command } }),
    async close() {
      await client.close();
      await until("the box to end", async () => (await place.records("exit")).length > 0);
    },
  };
}

const undoIdIn = ({ stderr }) => /`mcp-box undo (undo-\w{6})`/.exec(stderr)[1];

test("rm -rf through run_command is undone, and so is the undo", async (t) => {
  const place = setUp({ "src/a.c": "int a;\n", "ü b/blob": Buffer.from([0, 255, 1]), ".env": "KEY=1\n" });
  place.sh(`mkdir empty; ln -s src link; chmod 750 src; chmod 600 src/a.c; echo .env >.gitignore
            git init -q .; git init -q nested`);
  if (process.getuid() === 0) place.sh("echo x >theirs; chown 4321:4321 theirs; chmod 4755 theirs");
  const before = treeOf(place.dir);
  const flags = ["-w", place.dir, "--policy", "dev", "-n", "none", "--unprotect", "nested/.git"];
  const server = await shell(t, place, flags);
  await server.call("rm -rf /workspace/* /workspace/.env");
  assert.deepEqual(fs.readdirSync(place.dir), [".git", ".gitignore"]);
  const after = treeOf(place.dir);
  const whileRunning = await place.run(["undo", "last"]);
  assert.deepEqual(treeOf(place.dir), before);
  assert.match(textOf(await server.call("cat src/a.c")), /int a;/);
  await place.run(["undo", undoIdIn(whileRunning)]);
  await server.close();

  const [{ files }] = await place.records("result");
  for (const name of [".env", "empty/", "link", "nested/.git/HEAD", "ü b/blob"]) assert(files.deleted.includes(name), name);
  assert.match((await place.run(["logs", "shell"])).stdout, /#1 run_command: .*; deleted \[".env",/);

  assert.match((await place.run(["undo", "shell", "--dry-run"])).stdout, /^restore src\/a\.c$/m);
  assert.deepEqual(treeOf(place.dir), after);
  const undone = await place.run(["undo", "shell"]);
  assert.deepEqual(treeOf(place.dir), before);
  assert.match(undone.stderr, /not covered: \.git \(the workspace's own repository\)/);
  assert.match((await place.run(["undo", "shell"])).stderr, /nothing to undo/);
  await place.run(["undo", undoIdIn(undone)]);
  assert.deepEqual(treeOf(place.dir), after);
});

test("each call has its own diff, without the user's edits", async (t) => {
  const place = setUp({ "a.txt": "one\n", "b.txt": "one\n", "mine.txt": "one\n" });
  const server = await shell(t, place);
  await server.call("cp -p a.txt /tmp/was; echo two >a.txt; touch -r /tmp/was a.txt");
  place.write("mine.txt", "the user's\n");
  await server.call("echo '*' >.gitignore; echo two >b.txt");
  await Promise.all([server.call("until [ -e four ]; do sleep 0.02; done; : >three"), server.call(": >four")]);
  await server.close();

  const results = await place.records("result");
  assert.deepEqual(results[0].files, { added: [], changed: ["a.txt"], deleted: [] });
  assert.deepEqual(results[1].files, { added: [".gitignore"], changed: ["b.txt"], deleted: [] });
  assert.deepEqual(results[3].files.shared, { first: 3, last: 4 });
  assert.equal(
    (await place.run(["diff", "shell", "--call", "1"])).stdout,
    "diff --git a/a.txt b/a.txt\n--- a/a.txt\n+++ b/a.txt\n@@ -1 +1 @@\n-one\n+two\n",
  );
  const whole = await place.run(["diff", "shell", "--stat"]);
  assert.match(whole.stdout, /^ a\.txt +\| changed 2 \+-\n(.*\n)* 5 paths changed, 3 insertions\(\+\), 2 deletions/m);
  assert.match(whole.stderr, /calls 3 to 4 overlapped[^]*1 path changed while no call was open/);
  assert.match((await place.run(["diff", "shell", "--all"])).stdout, /^\+the user's$/m);
  assert.match((await place.run(["diff", "shell", "--call", "9"], 1)).stderr, /no checkpoint for call 9/);
  await place.run(["diff", "shell", "--call", "0"], 2);

  place.write("b.txt", "since\n");
  const edited = treeOf(place.dir);
  assert.match((await place.run(["undo", "shell"], 1)).stderr, /conflict: b\.txt has changed since/);
  assert.deepEqual(treeOf(place.dir), edited);
  await place.run(["undo", "shell", "--call", "1"]);
  assert.equal(place.sh("cat a.txt b.txt"), "one\nsince\n");
  await place.run(["undo", "shell", "--force"]);
  assert.equal(place.sh("ls -A; cat *"), "a.txt\nb.txt\nmine.txt\none\none\nthe user's\n");
});

for (const mode of ["delete", "wal"]) {
  test(`a SQLite database with journal mode ${mode} is restored and opens`, async () => {
    const place = setUp();
    const query = async (tool, query, flags = []) => {
      const args = ["call", "sqlite", tool, JSON.stringify({ query }), "-w", place.dir, ...flags];
      return place.run([...args, "--", "--db", "/workspace/app.db"]);
    };
    await query("create_table", "CREATE TABLE t AS SELECT 'precious' AS v");
    if (mode === "wal") {
      // Bytes 18 and 19 of the header select the write-ahead log.
      const bytes = fs.readFileSync(path.join(place.dir, "app.db"));
      place.write("app.db", bytes.fill(2, 18, 20));
    }
    const before = treeOf(place.dir);
    const { stderr } = await query("write_query", "DELETE FROM t", ["--checkpoint"]);
    assert.notDeepEqual(treeOf(place.dir), before);
    await place.run(["undo", /mcp-box undo ([\w-]+)/.exec(stderr)[1]]);
    assert.deepEqual(treeOf(place.dir), before);
    assert.match((await query("read_query", "SELECT v FROM t")).stdout, /precious/);
  });
}

test("a command's diff is safe on a terminal, and exact in a file", async () => {
  const files = { "a b.txt": "one\r\n", gone: "x\n" };
  const place = setUp({ ...files, "node_modules/x": "", "big.bin": Buffer.alloc(2000) });
  const script = String.raw`printf '\033]0;hi\a\n' >$'e\033[2J'; printf 'two\r\n' >a\ b.txt; rm gone; ln -s gone link`;
  const ran = await bash(script, [...place.flags, "--checkpoint-max-file", "1k"], { env: place.env });
  assert.match(ran.stderr, /leave out big\.bin \(over the size limit\), node_modules \(excluded\)/);
  assert.deepEqual((await place.records("exit"))[0].files.added, ['"e\\033[2J"', "link"]);

  const env = { ...place.env, TERM: "xterm", SHELL: "/bin/sh", BOX: binary };
  const { stdout } = await launch("/usr/bin/script", ["-qec", '"$BOX" diff shell', "/dev/null"], { env }).ended;
  assert(stdout.includes("\x1b[32m+\\x1b]0;hi\\x07\x1b[0m"), stdout);
  assert.doesNotMatch(stdout.replace(/\x1b\[(0|1|3\d)m/g, ""), /[\x1b\x07]/);
  for (const args of [["diff"], ["diff", "--stat"], ["diff", "--json"], ["undo", "--dry-run"], ["logs"]])
    assert.doesNotMatch((await place.run([...args, "shell"])).stdout, /[\x1b\x07]/);
  const { not_covered } = JSON.parse((await place.run(["diff", "shell", "--json"])).stdout);
  assert.deepEqual(not_covered.map((item) => item.path), ["big.bin", "node_modules"]);

  const patch = path.join(tempDir(), "patch");
  await box(["diff", "shell"], { env: place.env, stdio: ["pipe", fs.openSync(patch, "w"), "pipe"] });
  const copy = tempDir(files);
  execFileSync("git", ["apply", "--whitespace=nowarn", patch], { cwd: copy });
  place.sh("rm -r node_modules big.bin");
  assert.deepEqual(treeOf(copy), treeOf(place.dir));
});

test("without a checkpoint, a call is refused and a box is not started", async (t) => {
  const place = setUp();
  const flags = [...place.flags, "--checkpoint-max-total", "1k"];
  const server = await shell(t, place, flags);
  place.write("large", Buffer.alloc(2000));
  const refused = await server.call(": >made");
  assert(refused.isError);
  assert.match(textOf(refused), /cannot take a checkpoint: .*raise --checkpoint-max-total/);
  const command = await bash(": >made", flags, { env: place.env });
  assert.equal(command.status, 125);
  assert.match(command.stderr, /cannot take a checkpoint, so the box was not started/);
  place.sh("test ! -e made; rm large");
  assert(!(await server.call(": >made")).isError);

  const env = { XDG_STATE_HOME: path.join(place.dir, "state") };
  const reachable = await bash("true", [...place.flags, "--allow-sensitive-mount"], { env });
  assert.match(reachable.stderr, /could change its own checkpoints/);
});

test("what a box did before mcp-box was killed can be undone", async () => {
  const place = setUp({ file: "precious\n" });
  const child = start(["run", "shell", ...place.flags, "--", "bash", "-c", "rm file; sleep 600"], { env: place.env });
  await until("the file to go", () => fs.readdirSync(place.dir).length === 0);
  child.kill("SIGKILL");
  await child.ended;
  const refused = await until("the box to end", async () => {
    const { stderr } = await place.run(["undo", "shell"], 1);
    return !/still running/.test(stderr) && stderr;
  });
  assert.match(refused, /your edits cannot be told from the box's/);
  await place.run(["undo", "shell", "--force"]);
  assert.equal(place.read("file"), "precious\n");
});

test("a box without --checkpoint stores nothing, and prune empties the store", async () => {
  const place = setUp({ file: "1\n" });
  const store = path.join(place.env.XDG_STATE_HOME, "mcp-box/checkpoints");
  await bash("echo 2 >file", ["-w", place.dir], { env: place.env });
  assert.match((await place.run(["diff", "shell"], 1)).stderr, /has no checkpoints; they need --checkpoint/);
  assert(!fs.existsSync(store));

  await bash("echo 3 >file", place.flags, { env: place.env });
  place.env.DOCKER_HOST = `unix://${tempDir()}/absent`; // so that the other tests' images stay
  assert.doesNotMatch((await place.run(["prune"], 1)).stdout, /checkpoints/);
  assert.match((await place.run(["prune", "--older-than", "0s"], 1)).stdout, /removed checkpoints shell-/);
  assert.equal(execFileSync("find", [store, "-type", "f"], { encoding: "utf8" }), `${store}/lock\n`);
});

test("the user's commit in a nested repository, made during a call, is not undone", async (t) => {
  const place = setUp({ "sub/file": "old\n" });
  const commit = "git -C sub -c user.name=A -c user.email=a@example.com commit -q --allow-empty -m";
  place.sh(`git init -q sub; ${commit} first`);
  const server = await shell(t, place);
  const call = server.call("echo new >sub/file; until [ -e go ]; do sleep 0.05; done");
  await until("the call to begin", () => place.read("sub/file") === "new\n");
  place.sh(`${commit} second; touch go`);
  await call;
  await server.close();
  assert.match((await place.run(["undo", "shell"])).stderr, /could not write to sub\/\.git/);
  assert.equal(place.sh("cat sub/file; git -C sub log --format=%s"), "old\nsecond\nfirst\n");
});

test("an object that is cut short is named, holds up only its own file, and is mended", async () => {
  const text = `${"precious ".repeat(100)}\n`;
  const place = setUp({ a: text, b: "b\n" });
  const hash = place.sh("git hash-object a").trim();
  const object = path.join(place.env.XDG_STATE_HOME, "mcp-box/checkpoints/objects", hash.slice(0, 2), hash.slice(2));
  await bash("rm a b", place.flags, { env: place.env });
  fs.chmodSync(object, 0o600);
  fs.truncateSync(object, 20);

  assert.match((await place.run(["diff", "shell", "--stat"], 1)).stdout, /a \| deleted damaged in the store/);
  assert.match((await place.run(["undo", "shell"], 1)).stdout, /^leave +a \(.*damaged\)\nrestore b\n$/);
  assert.deepEqual(fs.readdirSync(place.dir), ["b"]);
  place.write("copy", text);
  await place.run(["undo", "shell"]);
  assert.equal(place.read("a"), text);
});

test("a call that answers with a task keeps its step open until the task ends", async () => {
  const place = setUp({ file: "old\n" });
  const say = (id, result) => `echo '${JSON.stringify({ jsonrpc: "2.0", id, result })}'`;
  const script = `read -r; ${say(1, { task: { taskId: "t", status: "working" } })}
    read -r; echo new >/workspace/file; ${say(2, { taskId: "t", status: "completed" })}; read -r`;
  const spec = { version: 1, servers: { slow: { from: "shell", command: ["bash", "-c", script] } } };
  const env = { ...place.env, XDG_CONFIG_HOME: tempDir({ "mcp-box/servers.yaml": JSON.stringify(spec) }) };
  const child = start(["run", "slow", ...place.flags], { env });
  const ask = async (id, method, params) => {
    child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", id, method, params })}\n`);
    await until(`the answer to ${method}`, () => child.output().includes(`"id":${id}`));
  };
  await ask(1, "tools/call", { name: "work", task: {} });
  await ask(2, "tasks/get", { taskId: "t" });
  child.stdin.end();
  await child.ended;
  assert.deepEqual((await place.records("task"))[0].files.changed, ["file"]);
  await place.run(["undo", "slow", "--call", "1"]);
  assert.equal(place.read("file"), "old\n");
});
