// `doctor`, the completions in real shells, and the man page.
import assert from "node:assert/strict";
import fs from "node:fs";
import http from "node:http";
import { test } from "node:test";
import { appNamed, homeWith } from "./lib/apps.js";
import { binary, box, hasLimits, isRootless, launch, tempDir, until } from "./lib/harness.js";

async function doctor(options) {
  const { status, stdout } = await box(["doctor", "--json"], options);
  const findings = JSON.parse(stdout);
  const problems = findings.filter((finding) => finding.status === "problem");
  assert.equal(status, problems.length > 0 ? 1 : 0);
  for (const problem of problems) assert(problem.fix, JSON.stringify(problem));
  const about = (check) => findings.filter((f) => f.check === check).map((f) => `${f.status}: ${f.detail} => ${f.fix}`).join("\n");
  return { problems, about };
}

test("doctor reports a working engine, and writes nothing", async () => {
  const HOME = tempDir();
  const { problems, about } = await doctor({ env: { HOME } });
  assert.deepEqual(problems.map((problem) => problem.check), hasLimits ? [] : ["limits"]);
  assert.match(about("engine"), isRootless ? /^ok: .*API 1\.\d+, rootless/ : /^ok: .*API 1\.\d+, not rootless/);
  assert.match(about("limits"), hasLimits ? /^ok: enforced: memory/ : /^problem: not enforced: memory/);
  assert.match(about("images"), /ready:.* shell/);
  assert.deepEqual(fs.readdirSync(HOME), []);
});

test("doctor names each fault of the host and the clients, with its fix", async () => {
  const mcpServers = { gone: { command: "/old/bin/mcp-box", args: ["run", "shell"] }, bare: { command: "npx" } };
  const { HOME } = homeWith(appNamed("cursor"), JSON.stringify({ mcpServers }));
  const files = { ".codex/config.toml": "a = ", ".config/mcp-box/servers.yaml": "version: 1\nservers: { x: { memroy: 1g } }", ".cache": "" };
  fs.cpSync(tempDir(files), HOME, { recursive: true });
  const env = { HOME, DOCKER_HOST: `unix://${HOME}/none` };
  const { about } = await doctor({ env });
  assert.match(about("engine"), /problem: no container engine .* => start it/);
  assert.match(about("cursor"), /problem: 'gone' starts \/old\/bin\/mcp-box, which is missing => install it again/);
  assert.match(about("cursor"), /note: 1 of 2 .* => run `mcp-box adopt cursor`/);
  assert.match(about("codex"), /problem: .*line 1, column 5/);
  assert.match(about("servers"), /problem: .*memroy/);
  assert.match(about("folders"), /problem: .*\.cache is not a folder/);
  assert.match((await box(["doctor"], { env })).stdout, /^problem +engine +no container.*\n +fix: start it/);
});

test("doctor does not prescribe adopt for what that cannot move", async () => {
  const { HOME } = homeWith(appNamed("cursor"), JSON.stringify({ mcpServers: { far: { command: "ssh", args: ["there", "server"] } } }));
  const { about } = await doctor({ env: { HOME } });
  assert.match(about("cursor"), /'far' cannot be adopted: it runs 'ssh'[^]*1 of 1 .* without a box/);
  assert.doesNotMatch(about("cursor"), /mcp-box adopt/);
});

test("doctor gives the fix for a spec that is not YAML apart from its cause", async () => {
  const HOME = tempDir({ ".config/mcp-box/servers.yaml": "version: 1\nservers:\n\tx: {}" });
  const { about } = await doctor({ env: { HOME } });
  assert.match(about("servers"), /^problem: .*not valid YAML[^;]* => indent with spaces, not tabs$/);
});

test("doctor says which limits a rootless engine lacks, and which images are missing", async (t) => {
  const info = { Architecture: "s390x", SecurityOptions: ["name=rootless", "name=selinux"], MemoryLimit: true, SwapLimit: true, PidsLimit: true };
  const engine = http.createServer(({ url }, response) =>
    response.writeHead(url.includes("/images/") ? 404 : 200, { "Api-Version": "1.44" }).end(JSON.stringify(info)),
  );
  const socket = `${tempDir()}/engine`;
  await new Promise((resolve) => engine.listen(socket, resolve));
  t.after(() => engine.close());
  const { about } = await doctor({ env: { DOCKER_HOST: `unix://${socket}` } });
  assert.match(about("engine"), /API 1\.44, rootless[^]*problem: it runs s390x/);
  assert.match(about("limits"), /problem: not enforced: CPU => .*Delegate=/);
  assert.match(about("selinux"), /note: a box that mounts a folder of yours runs without SELinux's confinement/);
  assert.match(about("images"), /note: .* => run `mcp-box build .*shell/);
});

const bin = tempDir();
fs.symlinkSync(binary, `${bin}/mcp-box`);
const shellOptions = () => ({ cwd: tempDir({ "only-folder/keep": "" }), env: { PATH: `${bin}:/usr/bin:/bin`, HOME: tempDir(), TERM: "dumb" } });

const completions = {
  "ado": "adopt",
  "run sq": "sqlite",
  "run shell --allow-ho": "--allow-host",
  "call -n none sq": "sqlite",
  "config shell --client curs": "cursor",
  "config shell --client=curs": "--client=cursor",
  "run shell --policy reado": "readonly",
  "adopt winds": "windsurf",
  "run shell -w only": "only-folder",
};

for (const [shell, setUp] of [
  ["bash --norc -i", 'eval "$(mcp-box completion bash)"'],
  ["zsh -f -i", 'autoload compinit; compinit -u -D; eval "$(mcp-box completion zsh)"'],
  ["zsh -f -i", "mcp-box completion zsh >~/_mcp-box; fpath=(~ $fpath); autoload compinit; compinit -u -D"],
]) {
  test(`Tab completes in ${shell}: ${setUp}`, async (t) => {
    const options = shellOptions();
    const child = launch("script", ["-qec", shell, "/dev/null"], options);
    t.after(() => child.kill());
    const log = `${options.env.HOME}/log`;
    const lines = () => (fs.existsSync(log) ? fs.readFileSync(log, "utf8").split("\n").slice(0, -1) : []);
    // Each completed line is then given to a function that records its last word.
    child.stdin.write(`${setUp}; bindkey -e; last() { echo "\${@: -1}" >>~/log; }; last ready\n`);
    await until("the shell", () => lines().length > 0);
    for (const typed of Object.keys(completions)) {
      const count = lines().length;
      child.stdin.write(`mcp-box ${typed}\t\x01last \n`);
      await until(typed, () => lines().length > count);
      assert.equal(lines().at(-1).replace(/\/$/, ""), completions[typed]);
    }
    child.stdin.write("exit\n");
    await child.ended;
  });
}

test("Tab completes in fish", async () => {
  const script = Object.keys(completions).map((typed) => `complete -C 'mcp-box ${typed}'`);
  const child = launch("fish", ["--no-config", "-c", `mcp-box completion fish | source; ${script.join("; ")}`], shellOptions());
  const { stdout, stderr } = await child.ended;
  assert.deepEqual(stdout.trim().split("\n").map((line) => line.replace(/\/?(\t.*)?$/, "")), Object.values(completions), stderr);
});

test("the man page is well formed, and has every verb and flag that help has", async () => {
  const page = `${tempDir()}/mcp-box.1`;
  fs.writeFileSync(page, (await box(["__manual"])).stdout);
  const mandoc = (...args) => launch("mandoc", [...args, page], shellOptions()).ended;
  const complaints = (await mandoc("-Tlint", "-Wwarning")).stdout.split("\n").filter((line) => line && !line.includes("missing date"));
  assert.deepEqual(complaints, []);
  const text = (await mandoc("-Tascii")).stdout.replace(/.\x08/g, "");
  const verbs = [...(await box(["help"])).stdout.matchAll(/^ {2}([a-z]+) /gm)].map((match) => match[1]);
  assert(verbs.includes("completion") && verbs.length > 15);
  for (const verb of verbs) {
    assert.match(text, new RegExp(`^ +${verb}\\b`, "m"));
    for (const [flag] of (await box(["help", verb])).stdout.matchAll(/--[a-z-]+/g)) assert(text.includes(flag), `${verb} ${flag}`);
  }
});
