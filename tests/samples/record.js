// Records a release's sample: uses its binary as a person would, then saves the home folder and
// the JSON that it printed. Run it as root, in a checkout of that release:
//   MCP_BOX=$PWD/build/mcp-box scripts/with-engine node tests/samples/record.js
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { tempDir, until } from "../e2e/lib/harness.js";
import * as sample from "../e2e/lib/release-sample.js";
import { forget, nodeServer, pythonServer, tar, wheel } from "../e2e/lib/sources.js";

const { HOME, attempt, jsonValues, run, session, tree } = sample;

const FILES = {
  ".config/mcp-box/servers.yaml": `version: 1
x-small: &small { memory: 256m, cpus: 0.5, pids: 64 }
servers:
  notes:
    from: sqlite
    description: Keeps notes
    lazy: true
    limits: *small
  work:
    from: shell
    policy: [team]
    workspace: ~/work
    mounts: [~/reference, "~/outbox:/outbox:rw"]
    unprotect: [.vscode]
    exec_tmp: true
    allow_hosts: [api.example.com, "*.example.org:8443"]
    allow_private_hosts: ["db.example.com:5432"]
    env: { COLOUR: blue, SAMPLE_REGION: }
    secrets: { ONE: "env:SAMPLE_TOKEN", TWO: "file:~/token", THREE: "cmd:echo sample-token-3" }
    tools: { allow: ["run_*", "list_*"], deny: [list_secrets] }
    prompts: false
    resources: true
    checkpoint_include: [build]
    checkpoint_max_file: 1k
    checkpoint_max_total: 1g
  viewer:
    from: filesystem
    mounts: [~/reference]
    serves_mounts: true
    read_only: true
    offline: true
    audit: false
  custom:
    from: npm:greeter@1.0.0
    bin: greeter
    install_scripts: true
    args: [--port, 80]
    network: public
    data: true
    protect: false
    allow_sensitive_mount: true
    tools: { writing: [say] }
  pinned:
    from: image:registry.example.com/tool:1
    command: [/bin/tool, serve]
    network: bridge
    limits: { memory: unlimited }
`,
  ".config/mcp-box/policies/team.yaml": `version: 1
policies:
  team: { checkpoint: true, checkpoint_exclude: ["*.log"] }
`,
  "project/mcp-box.yaml": `version: 1
servers:
  db: { from: sqlite, data: true }
  files: { from: filesystem, workspace: ./site, mounts: [../reference] }
  web: { from: fetch, allow_hosts: [example.com], limits: { memory: 256m } }
  commands:
    from: shell
    workspace: ./site
    mounts: ["~/outbox:/outbox:rw"]
    env: [SAMPLE_REGION]
    secrets: { ONE: "env:SAMPLE_TOKEN", TWO: "file:../token", THREE: "cmd:echo sample-token-3" }
    allow_private_hosts: ["db.example.com:5432"]
    unprotect: [.vscode]
`,
  "packages/mcp-box.yaml": `version: 1
servers:
  node: { from: "npm:greeter", secrets: { ONE: "env:SAMPLE_TOKEN" } }
  python: { from: "pypi:greeter" }
`,
  "project/site/index.html": "<h1>Hello</h1>\n",
  "reference/facts.txt": "Water is wet.\n",
  "outbox/first.txt": "first\n",
  token: "sample-token-2\n",
  "work/edited.txt": "one\ntwo\n",
  "work/deleted/inner.txt": "inner\n",
  "work/script.sh": "echo hello\n",
  "work/large.bin": "x".repeat(2000),
  "work/build/kept.txt": "kept\n",
  "work/node_modules/left-out.txt": "left out\n",
  "scratch/undone.txt": "before\n",
  ".cursor/mcp.json": '{\n  // Mine.\n  "mcpServers": {\n    "other": { "url": "https://example.com/mcp" },\n  },\n}\n',
  ".codex/config.toml": '# Mine.\nmodel = "small"\n',
  ".config/Claude/claude_desktop_config.json":
    '{\n  "mcpServers": {\n    "greeter": {\n      "command": "npx",\n      "args": ["-y", "greeter"],\n' +
    '      "env": { "GREETER_TOKEN": "sample-token-4" }\n    }\n  }\n}\n',
};

function writeFiles() {
  const manifest = JSON.stringify({ name: "greeter", version: "1.0.0", bin: { greeter: "main.js" } });
  const npmPackage = tempDir({ "package/package.json": manifest, "package/main.js": nodeServer('"hello from npm"') });
  const [, wheelBytes] = wheel("greeter", "1.0", { "greeter.py": pythonServer('"hello from pip"') }, { script: "greeter" });
  const index = { [`index/${sample.NPM_FILE}`]: tar(npmPackage, "-z", "package"), [`index/${sample.WHEEL_FILE}`]: wheelBytes };
  for (const [name, contents] of Object.entries({ ...FILES, ...index })) {
    fs.mkdirSync(path.dirname(`${HOME}/${name}`), { recursive: true });
    fs.writeFileSync(`${HOME}/${name}`, contents);
  }
}

const boxes = async () => JSON.parse(await run(["ps", "--all", "--json"]));

/** Runs `use`, and returns the ID of the box that it started. */
async function boxOf(use) {
  const before = (await boxes()).map((box) => box.id);
  await use();
  return (await until("the box's log", async () => (await boxes()).find((box) => !before.includes(box.id)))).id;
}

async function editWorkspace(t) {
  const client = await session(t, ["run", "work"]);
  const command = (command) => client.callTool({ name: "run_command", arguments: { command } });
  await command("echo three >>edited.txt; rm -r deleted; chmod +x script.sh; echo new >build/kept.txt");
  await command("mkdir empty; ln -s edited.txt link; printf 'a\\0b' >'odd \"name\"'; echo line >run.log");
  await command("echo $ONE >/proc/1/fd/2; curl -s http://refused.example.net; exit 3");
  await client.callTool({ name: "list_secrets" }).catch(() => {});
  await client.close();
  await until("the box to end", async () => (await boxes()).every((box) => box.state === "exited"));
}

async function storeData() {
  for (const [server, ...spec] of [["notes"], ["db", "-f", "project/mcp-box.yaml"]]) {
    await run(["call", server, "create_table", '{"query":"create table notes (text)"}', ...spec]);
    await run(["call", server, "write_query", `{"query":"insert into notes values ('kept by ${server}')"}`, ...spec]);
  }
}

async function fillLazyCache(t) {
  fs.rmSync(`${HOME}/.cache`, { recursive: true });
  const client = await session(t, ["run", "notes"]);
  const { tools } = await client.listTools();
  await client.close();
  return tools;
}

/** What each command printed. `exact` marks those whose values follow from the home folder alone. */
async function printEverything(ids) {
  const project = ["-f", "project/mcp-box.yaml"];
  const exact = [
    ...["notes", "work", "viewer", "custom", "pinned"].map((name) => ["inspect", name]),
    ["inspect", "commands", ...project],
    ["trust", "project/mcp-box.yaml", "--check"],
    ["trust", "packages/mcp-box.yaml", "--check"],
    ["ps", "--all"],
    ["logs"],
    ["logs", "--denials"],
    ["logs", "--verify"],
    ["inspect", ids.work],
    ["diff", ids.work],
    ["diff", ids.work, "--call", "2"],
    ["diff", ids.undo],
    ["undo", ids.work, "--dry-run"],
    ["config", "work"],
    ["config", ...project, "--client", "vscode"],
  ];
  const shaped = [
    ["config", ...project, "--gateway"],
    ["version"],
    ["list"],
    ["doctor"],
    ["prune", "--dry-run", "--older-than", "1s"],
    ["check", "work"],
    ["tools", "db", ...project],
    ["call", "notes", "list_tables"],
    ["call", "viewer", "list_allowed_directories"],
    ["call", "work", "run_command", '{"command":"exit 3"}'],
  ];
  const commands = [];
  for (const words of [...exact, ...shaped]) {
    const args = [...words, "--json"];
    const { status, stdout } = await attempt(args);
    commands.push({ args, exact: exact.includes(words), status, values: jsonValues(stdout) });
  }
  return commands;
}

test("record the sample", async (t) => {
  t.after(sample.mountHome());
  writeFiles();
  const before = { work: tree(`${HOME}/work`), scratch: tree(`${HOME}/scratch`) };
  const clientFiles = Object.fromEntries(Object.entries(FILES).filter(([name]) => /cursor|codex|Claude/.test(name)));
  const index = await sample.serveIndex(t);

  for (const spec of ["project/mcp-box.yaml", "packages/mcp-box.yaml"]) {
    await run(["trust", spec]);
    await run(["lock", "-f", spec], index);
  }
  await run(["config", "notes", "--client", "cursor", "--install"]);
  await run(["config", "notes", "--client", "codex", "--install"]);
  await run(["config", "notes", "--client", "zed", "--install"]);
  await run(["adopt", "claude-desktop", "--yes"], index);
  await forget(/greeter/);
  await storeData();

  const ids = { work: await boxOf(() => editWorkspace(t)) };
  const scratch = await boxOf(() => run(["run", "shell", "-w", "scratch", "--checkpoint", "--", "sh", "-c", "echo after >undone.txt"]));
  ids.undo = /undo-[0-9a-f]+/.exec((await attempt(["undo", scratch])).stderr)[0];
  const lazyTools = await fillLazyCache(t);
  await until("the boxes to end", async () => (await boxes()).every((box) => box.state === "exited"));

  const folder = `${sample.samplesDir}/${JSON.parse(await run(["version", "--json"])).version}`;
  fs.mkdirSync(folder, { recursive: true });
  execFileSync("tar", ["-C", HOME, "--sort=name", "--numeric-owner", "-czf", `${folder}/home.tar.gz`, "."]);
  const printed = { version: 1, ids, before, clientFiles, lazyTools, commands: await printEverything(ids) };
  fs.writeFileSync(`${folder}/printed.json`, `${JSON.stringify(printed, null, 1)}\n`);
});
