// A config as people have them goes through one `adopt`, with the real packages that adopt.root.images
// lists. Every entry then answers a call through the official client.
import assert from "node:assert/strict";
import fs from "node:fs";
import http from "node:http";
import { test } from "node:test";
import { appNamed, homeWith } from "../lib/apps.js";
import { connect, sdks, textOf } from "../lib/clients.js";
import { box, tempDir } from "../lib/harness.js";
import { startPostgres } from "../lib/postgres.js";
import { commit, git } from "../lib/projects.js";
import { listen, sendJson, startEverything } from "../lib/remote.js";
import { buildSettings, nodeServer, pythonServer, shellServer } from "../lib/sources.js";

const PASSWORD = "correct-horse-battery";
const TOKEN = "glpat-0123456789abcdefghij";

/** GitLab's list of projects, for whoever has the token. */
const gitlab = () =>
  http.createServer((request, response) => {
    if (!JSON.stringify(request.headers).includes(TOKEN)) return sendJson(response, { message: "401 Unauthorized" }, 401);
    const project = { id: 7, name: "tulip", path: "tulip", path_with_namespace: "garden/tulip", description: null, web_url: "https://gitlab.example/t" };
    sendJson(response, [project]);
  });

test("12 kinds of entry are adopted at once, answer real calls, and are given back byte for byte", { timeout: 600_000 }, async (t) => {
  const project = tempDir({
    "eslint.config.mjs": 'export default [{ rules: { "no-unused-vars": "error" } }];',
    "sum.js": "const unused = 0;\n",
  });
  commit(project);
  const notes = tempDir({ "todo.md": "water the tulips" });
  const node = tempDir({ "server.js": nodeServer('"node " + process.env.MODE') });
  const python = tempDir({ "server.py": `${pythonServer('"python " + sys.argv[1]')}\nmain()\n` });
  const served = tempDir({ "server.sh": shellServer("docker $MODE") });
  const { image } = JSON.parse((await box(["list", "--json"])).stdout).servers.find(({ name }) => name === "shell");
  const site = await listen(t, http.createServer((_, response) => response.setHeader("content-type", "text/html").end("<h1>Tulips</h1>")));
  const api = await listen(t, gitlab());
  const [streamable, sse] = [await startEverything(t, "streamableHttp"), await startEverything(t, "sse")];
  await startPostgres(t, PASSWORD, "create table users as values ('Ada')");

  const npx = (args, env) => ({ command: "npx", args: ["-y", ...args], env });
  /** Each entry, whether `adopt` can prove it, a call, and what the answer has to hold. */
  const cases = {
    files: [npx(["@modelcontextprotocol/server-filesystem", notes]), true, "read_text_file", { path: `${notes}/todo.md` }, /water the tulips/],
    memory: [
      npx(["@modelcontextprotocol/server-memory"], { MEMORY_FILE_PATH: `${notes}/graph/memory.jsonl` }),
      true, "create_entities", { entities: [{ name: "tulip", entityType: "flower", observations: [] }] }, /flower/,
    ],
    git: [npx(["@cyanheads/git-mcp-server@latest"]), true, "git_commit", { path: project, message: "Plant tulips", allowEmpty: true }, /Plant tulips/],
    browser: [npx(["@playwright/mcp@latest"], { BASE_URL: site }), true, "browser_navigate", { url: site }, /Page URL: http:\/\/127/],
    db: [npx(["@modelcontextprotocol/server-postgres", `postgresql://app:${PASSWORD}@localhost/app`]), true, "query", { sql: "select * from users" }, /Ada/],
    eslint: [npx(["@eslint/mcp@latest"]), true, "lint-files", { filePaths: [`${project}/sum.js`] }, /no-unused-vars/],
    gitlab: [npx(["@zereight/mcp-gitlab"], { GITLAB_API_URL: `${api}/api/v4`, GITLAB_PERSONAL_ACCESS_TOKEN: TOKEN }), true, "list_projects", {}, /garden\/tulip/],
    node: [{ command: "env", args: ["MODE=calm", "node", `${node}/server.js`] }, false, "say", {}, /^node calm$/],
    python: [{ command: "python3", args: [`${python}/server.py`, "calm"] }, false, "say", {}, /^python calm$/],
    remote: [{ type: "http", url: streamable }, false, "echo", { message: "tulip" }, /tulip/],
    bridge: [npx(["mcp-remote", sse, "--allow-http"]), false, "echo", { message: "tulip" }, /tulip/],
    docker: [
      { command: "docker", args: ["run", "-i", "--rm", "-v", `${served}:/srv:ro`, "-e", "MODE=calm", "--entrypoint", "bash", image, "/srv/server.sh"] },
      false, "say", {}, /^docker calm$/,
    ],
  };
  const mcpServers = Object.fromEntries(Object.entries(cases).map(([name, [entry]]) => [name, entry]));
  const before = `${JSON.stringify({ theme: "dark", mcpServers }, null, "\t")}\n`;
  const home = homeWith(appNamed("claude-code"), before, buildSettings);
  fs.writeFileSync(`${home.HOME}/.gitconfig`, "[user]\nname = Your Name\nemail = you@example.com\n");

  const { stdout, stderr } = await home.ends(0, ["adopt", "claude-code", "--yes"], { cwd: project });
  t.diagnostic(stdout + stderr);
  assert.match(stdout, /Moved 12 of 12/);
  assert.doesNotMatch(stdout + stderr, new RegExp(`${PASSWORD}|${TOKEN}|running on stdio`));
  for (const [name, [, isProven, tool, args, expected]] of Object.entries(cases)) {
    await t.test(name, async (t) => {
      assert.match(stdout, new RegExp(`^${name} +${isProven ? "boxed and proven" : "boxed  .*not called"}`, "m"));
      const entry = home.servers()[name];
      assert.doesNotMatch(entry.args.join(" "), new RegExp(PASSWORD));
      const env = { DOCKER_HOST: "", HOME: home.HOME, ...entry.env };
      const client = await connect(t, sdks[0], entry.args, { command: entry.command, cwd: project, env });
      const result = await client.callTool({ name: tool, arguments: args }, undefined, { timeout: 180_000 });
      assert(!result.isError, textOf(result));
      assert.match(textOf(result), expected);
    });
  }
  assert.match(fs.readFileSync(`${notes}/graph/memory.jsonl`, "utf8"), /tulip/);
  assert.match(git(project, "log", "-1", "--format=%an %s").toString(), /Your Name Plant tulips/);

  await home.ends(0, ["adopt", "claude-code", "--undo"]);
  assert.equal(home.read(), before);
});
