// Brokered keys and request rules, against origins of the tests' own. tests/unit/broker has the
// breadth; this file shows real clients and real TLS.
import assert from "node:assert/strict";
import crypto from "node:crypto";
import fs from "node:fs";
import http from "node:http";
import { after, test } from "node:test";
import { gzipSync } from "node:zlib";
import { noContainers } from "./lib/engine.js";
import { bash, box, start, tempDir, until } from "./lib/harness.js";
import { must } from "./lib/images.js";
import { PUBLIC, startInternet } from "./lib/internet.js";
import { assertRefused, json, records } from "./lib/puppet.js";
import { searchBox } from "./lib/search.js";

const KEY = `sk-live-${crypto.randomBytes(16).toString("hex")}`;
const basic = (pair) => `Basic ${Buffer.from(pair).toString("base64")}`;
const repositories = tempDir();
const seen = [];

function respond(request, response) {
  const url = new URL(request.url, "http://x");
  const given = request.headers.authorization ?? url.searchParams.get("key") ?? "";
  seen.push(`${request.method} ${request.headers.host}${request.url} ${given}`);
  if (![KEY, `Bearer ${KEY}`, basic(`me:${KEY}`)].includes(given)) return response.writeHead(401, { "www-authenticate": "Basic" }).end("who?\n");
  if (url.pathname.startsWith("/repo.git/")) return fs.readFile(repositories + url.pathname, (error, bytes) => response.writeHead(error ? 404 : 200).end(bytes));
  if (url.pathname === "/gzip") return response.writeHead(200, { "content-encoding": "gzip" }).end(gzipSync(KEY));
  if (url.pathname === "/pipe") return request.pipe(response);
  if (url.pathname !== "/echo") return response.end("welcome\n");
  response.setHeader("x-seen", given).write(given.slice(0, 20), () => response.end(`${given.slice(20)}\n`));
}

const names = ["site.test", "api.site.test", "other.test", "uncertified.test"];
const internet = await startInternet(Object.fromEntries(names.map((name) => [name, PUBLIC])), respond);
internet.secure.on("upgrade", ({ headers }, socket) => {
  const frame = Buffer.concat([Buffer.from([0x81, headers.authorization.length]), Buffer.from(headers.authorization)]);
  socket.write("HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n");
  socket.on("error", () => {}).once("data", () => socket.end(headers.authorization === `Bearer ${KEY}` ? frame : ""));
});
const localPort = await internet.listen(http.createServer(respond), 0, "127.0.0.1");
after(async () => (await internet.stop(), noContainers()));

const env = { ...internet.env, KEY };
const brokered = ["--secret", "KEY", "--broker", "KEY=site.test"];
const linesOf = (text) => text.trim().split(/\r?\n/);

/** Runs a command that prints its placeholder first and "done" last, and then waits for its stdin
 * to end. Meanwhile the box is searched. Gives the lines between, with "$KEY" for the placeholder. */
async function runAndSearch(t, args) {
  const child = start(["run", ...args], { env });
  t.after(() => child.kill());
  await until("the command", () => child.output().endsWith("done\n") || child.exitCode !== null, 60_000);
  const [placeholder, ...lines] = linesOf(child.output());
  assert.match(placeholder, /^sk-live-[0-9a-f]{32}$/, child.errors);
  const [key, encoded, control] = await searchBox([KEY.slice(8), basic(`me:${KEY}`).slice(20), placeholder]);
  assert.deepEqual([key, encoded, control], [[], [], ["environment", "files", "memory"]]);
  child.stdin.end();
  const { stderr } = await child.ended;
  return { stderr, placeholder, lines: lines.slice(0, -1).map((line) => line.replaceAll(placeholder, "$KEY")) };
}

test("curl and git authenticate, and the key is nowhere in the box, even when it is echoed", async (t) => {
  await must("sh", ["-c", "git init -q work && git -C work -c user.name=a -c user.email=a@b.test commit -q --allow-empty -m cloned && git clone -q --bare work repo.git && git -C repo.git update-server-info"], { cwd: repositories });
  const script = `echo $KEY; cd /tmp; auth="Authorization: Bearer $KEY"
    curl -sS -H "$auth" -w '%{num_connects}\\n' https://site.test/a https://site.test/b
    curl -sS -H "$auth" -D head -o body https://SITE.test/echo; grep -h Bearer head body
    curl -sS -u "me:$KEY" https://site.test/echo | tee basic | cut -c7- | base64 -d; echo
    curl -sS "https://api.site.test/echo?q=private&key=$KEY"
    curl -sS -H "$auth" http://127.0.0.1:${localPort}/
    git clone -q "https://me:$KEY@site.test/repo.git"; git -C repo log --format=%s
    head -c 5000000 /dev/urandom >big; curl -sS -H "$auth" -T - https://site.test/pipe <big | cmp - big && echo same
    curl -sS -H "$auth" https://other.test/
    for host in site.test other.test; do curl -so /dev/null -w '%{certs}' https://$host/ | grep -m1 ^Issuer; done
    echo done; read`;
  const flags = [...brokered, "--broker", "KEY=api.site.test,query=key", "--broker", `KEY=localhost:${localPort}`, "--allow-host", "other.test"];
  const { lines, stderr, placeholder } = await runAndSearch(t, ["shell", ...flags, "--", "bash", "-c", script]);
  assert.equal(stderr, "");
  assert.deepEqual(lines.map((line) => line.replace(/^Issuer.*= ?/, "")), [
    ...["welcome", "1", "welcome", "0", "x-seen: Bearer $KEY", "Bearer $KEY", "me:$KEY", "$KEY", "welcome", "cloned", "same"],
    ...["who?", "mcp-box authority for one run", "test"],
  ]);
  assert(seen.includes(`GET other.test/ Bearer ${placeholder}`));
  const logged = (await records()).filter((record) => record.event === "request");
  const { name, port, method, path, secrets } = logged.find((record) => record.name === "api.site.test");
  assert.deepEqual([name, port, method, path, secrets], ["api.site.test", 443, "GET", "/echo?q=&key=", ["KEY"]]);
  assert.match((await box(["logs", "last"])).stdout, /request +GET api\.site\.test:443\/echo\?q=&key=, with \["KEY"\]/);
});

test("so does Node, with fetch and over a WebSocket", async (t) => {
  const script = `const { KEY } = process.env, headers = { authorization: "Bearer " + KEY };
    console.log(KEY);
    const text = await (await fetch("https://site.test/echo", { headers })).text();
    fs.writeFileSync("/tmp/reply", text);
    console.log(text.trim());
    const [, socket] = await events.once(https.get("https://site.test/", { headers: { ...headers, connection: "upgrade", upgrade: "websocket" } }), "upgrade");
    socket.write(Buffer.from([0x81, 0x80, 0, 0, 0, 0]));
    console.log(Buffer.concat(await socket.toArray()).subarray(2).toString());
    await events.once(tls.connect({ host: "site.test", port: 443, servername: "site.test", ALPNProtocols: ["h2"] }), "error");
    console.log("done");
    process.stdin.resume();`;
  const { lines, stderr } = await runAndSearch(t, ["filesystem", ...brokered, "--exec", "--", "node", "-e", `(async () => { ${script} })()`]);
  assert.deepEqual(lines, ["Bearer $KEY", "Bearer $KEY"]);
  assert.match(stderr, /^mcp-box: .*only HTTP\/2.*--no-broker.*\n$/);
});

test("what is refused, or cannot be brokered, reaches no origin and is explained", async () => {
  seen.length = 0;
  const script = `auth="Authorization: Bearer $KEY"; try() { curl -s -o /dev/null -w '%{http_code} ' "$@"; }
    try --pinnedpubkey sha256//${Buffer.alloc(32).toString("base64")} https://site.test/
    try -H "Authorization: Bearer theirs" https://site.test/
    try -H "$auth" http://site.test/
    try -H "$auth" -H "Host: other.test" https://site.test/
    try -H "$auth" https://uncertified.test/
    try --http2-prior-knowledge http://site.test/
    try -X DELETE https://other.test/v1/a
    try --path-as-is https://other.test/v1/%2e%2e/admin
    try http://other.test/admin
    try https://other.test/v1/a/b
    try -H "X-Key: $KEY" https://site.test/
    try -H "$auth" https://site.test/gzip`;
  const { stdout, stderr } = await bash(script, [...brokered, "--broker", "KEY=uncertified.test", "--allow-request", "GET other.test/v1/*"], { env });
  assert.equal(stdout, "000 403 403 421 502 000 403 403 403 401 401 502 ");
  assert.deepEqual(seen, ["GET other.test/v1/a/b ", "GET site.test/ ", `GET site.test/gzip Bearer ${KEY}`]);
  const causes = [/pins certificates.*--no-broker/, /other than the brokered key.*--no-broker/, /never sent in the clear/, /names another host/, /certificate cannot be trusted \(hostname mismatch\)/, /only HTTP\/2.*--no-broker/, /add --allow-request 'DELETE other\.test\/v1\/a'/, /GET \/admin is not among/, /other\.test:80: GET \/admin/, /outside its declared place.*--no-broker/, /it is compressed.*--no-broker/];
  assert.equal(linesOf(stderr).length, causes.length, stderr);
  for (const cause of causes) assert.match(stderr, cause);
  assert.match((await records()).find((record) => record.method === "DELETE").refused, /not among the allowed requests/);
});

test("a cmd: secret is fetched again after a 401, but not as often as the box likes", async () => {
  const dir = tempDir({ "key.sh": `echo >>runs; if [ -e stale ]; then echo ${KEY}; else touch stale; echo sk-live-expired-0123456789; fi` });
  const script = `for i in 1 2; do curl -s -H "Authorization: Bearer $KEY" https://site.test/; done
    curl -s -H "Authorization: Token $KEY" -o /dev/null 'https://site.test/[1-20]' >/dev/null`;
  const { stdout } = await bash(script, ["--secret", `KEY=cmd:cd ${dir}; sh key.sh`, "--broker", "KEY=site.test"], { env });
  assert.equal(stdout, "who?\nwelcome\n");
  assert.equal(fs.readFileSync(`${dir}/runs`, "utf8").length, 6);
});

test("inspect and check say what a box holds, and bad settings are refused", async () => {
  const inspect = async (...flags) => (await json(["inspect", "shell", "--secret", "OTHER", ...brokered, ...flags])).spec;
  const spec = await inspect();
  assert.deepEqual([spec.box_holds, spec.broker, spec.network, spec.allow_hosts], [{ OTHER: "value", KEY: "placeholder" }, ["KEY=site.test,header=Authorization"], "allowlist", ["site.test"]]);
  assert.equal((await inspect("--no-broker")).broker, undefined);
  const { stdout } = await box(["check", "shell", "--secret", "OTHER", ...brokered]);
  assert.match(stdout, /key OTHER +the box holds its real value\nnote +key KEY +brokered/);
  assertRefused(await bash("true", brokered, { env: { KEY: "postgres://me:pass@site.test/db" } }), 125, /KEY cannot be brokered.*--no-broker/);
});
