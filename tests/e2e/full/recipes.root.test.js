// Runs the commands of docs/recipes.md, with the real packages that recipes.root.images lists.
import assert from "node:assert/strict";
import fs from "node:fs";
import http from "node:http";
import path from "node:path";
import { after, before, test } from "node:test";
import { pathToFileURL } from "node:url";
import { ListRootsRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { connect, sdks, textOf } from "../lib/clients.js";
import { binary, box, home, launch, tempDir } from "../lib/harness.js";
import { startPostgres } from "../lib/postgres.js";
import { commit } from "../lib/projects.js";
import { buildSettings, packageIndexes, testsDir } from "../lib/sources.js";

const PROJECT_IN_DOCS = "/home/you/app";
const PASSWORD = "correct-horse-battery";
const PNG_START = Buffer.from("\x89PNG", "latin1");

const OWN_SERVER = `
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
const server = new McpServer({ name: "greeter", version: "1.0.0" });
server.registerTool("greet", {}, () => ({ content: [{ type: "text", text: "Hello" }] }));
await server.connect(new StdioServerTransport());
`;
const PROJECT = {
  "app.db": "",
  "eslint.config.mjs": 'export default [{ rules: { "no-unused-vars": "error" } }];',
  "package.json": '{"scripts":{"test":"node --test sum.test.js"}}',
  "server/index.js": OWN_SERVER,
  "server/package.json": '{"type":"module","dependencies":{"@modelcontextprotocol/sdk":"*"}}',
  "sum.js": "const unused = 0;\nexports.sum = (a, b) => a + b;\n",
  "sum.test.js": 'require("node:test")("adds", () => require("node:assert").equal(require("./sum").sum(1, 1), 2));',
  "test_sum.py": "def test_adds():\n    assert 1 + 1 == 2\n",
};

/** Each section's title and its commands, with the lines that each has to print. */
function readRecipes() {
  const sections = fs.readFileSync(`${testsDir}/../docs/recipes.md`, "utf8").split(/^## /m);
  return sections.flatMap((section) => {
    const session = /```console\n(.*?)```/s.exec(section)?.[1].replaceAll("\\\n", "");
    if (!session) return [];
    const steps = session.split(/^\$ /m).slice(1).map((step) => step.trim().split("\n"));
    return { title: section.split("\n")[0], steps: steps.map(([command, ...shown]) => ({ command, shown })) };
  });
}

function newProject() {
  const project = tempDir(PROJECT);
  commit(project);
  fs.writeFileSync(`${project}/notes.txt`, "not committed yet\n");
  return project;
}

const devServer = http.createServer((request, response) =>
  response.setHeader("content-type", "text/html").end("<title>My app</title><h1>Hello</h1>"));
before(() => new Promise((resolve) => devServer.listen(3000, "127.0.0.1", resolve)));
after(() => devServer.close().closeAllConnections());

fs.writeFileSync(`${home}/.gitconfig`, "[user]\nname = Your Name\nemail = you@example.com\n");
const env = { ...(await packageIndexes()).env, PATH: `${path.dirname(binary)}:${process.env.PATH}`, PGPASSWORD: PASSWORD };
const recipes = readRecipes();
assert(recipes.length >= 10);

for (const { title, steps } of recipes) {
  test(title, async (t) => {
    const project = newProject();
    if (title.includes("PostgreSQL")) await startPostgres(t, PASSWORD, "create table users as values ('Ada'), ('Grace')");
    for (const [index, { command, shown }] of steps.entries()) {
      const { status, stdout, stderr } = await launch("bash", ["-c", command], { cwd: project, env, stdio: ["ignore", "pipe", "pipe"] }).ended;
      const story = `$ ${command}\n${stdout}${stderr}`;
      assert.equal(status, 0, story);
      for (const line of shown) assert(stdout.includes(line.replace(PROJECT_IN_DOCS, project)), `no "${line}" in ${story}`);
      assert.doesNotMatch(stderr, /mcp-box: .*(warning|--allow-host)/, story);
      if (index > 0) assert.doesNotMatch(stderr, /installing/, story);
    }
  });
}

test("the trial call of each profile here succeeds", async (t) => {
  const cwd = newProject();
  await startPostgres(t, PASSWORD, "select 1");
  const database = ["--allow-host", "localhost:5432", "--", `postgresql://app:${PASSWORD}@localhost/app`];
  for (const name of ["playwright", "chrome-devtools", "postgres", "git-npm", "eslint", "repomix", "shell", "sqlite", "filesystem"]) {
    const { trial } = JSON.parse((await box(["inspect", name, "--project", "--json"], { cwd, env })).stdout).spec;
    const flags = name === "postgres" ? database : ["--project"];
    const { status, stdout, stderr } = await box(["call", name, trial.tool, trial.arguments, ...flags], { cwd, env });
    assert.equal(status, 0, `${name}: ${stdout}${stderr}`);
  }
});

/** Has `server` open the dev server's page, for a client whose root is `project`. Returns a function that calls a tool. */
async function openPage(t, server, tool, flags, project) {
  const client = await connect(t, sdks[0], ["run", server, "--allow-host", "localhost:3000", ...flags], {
    env: buildSettings,
    capabilities: { roots: {} },
    prepare: (own) => own.setRequestHandler(ListRootsRequestSchema, () => ({ roots: [{ uri: pathToFileURL(project).href }] })),
  });
  async function call(name, args) {
    const result = await client.callTool({ name, arguments: args });
    assert(!result.isError, textOf(result));
    return textOf(result);
  }
  await call(tool, { url: "http://localhost:3000" });
  return call;
}

/** The path of the screenshot that `answer` names, which has to be a picture on the host. */
function screenshotIn(answer) {
  const file = /(?<=[( ])\/\S+\.png/.exec(answer)?.[0];
  assert(file, answer);
  assert.deepEqual(fs.readFileSync(file).subarray(0, PNG_START.length), PNG_START);
  return file;
}

test("Playwright's screenshots are where its answers say, with or without a workspace", async (t) => {
  const project = tempDir();
  for (const [flags, place] of [[[], home], [["-w", project], project]]) {
    const call = await openPage(t, "playwright", "browser_navigate", flags, project);
    assert(screenshotIn(await call("browser_take_screenshot", {})).startsWith(place));
    assert(screenshotIn(await call("browser_take_screenshot", { filename: "named.png" })).startsWith(place));
  }
});

test("Chrome DevTools' screenshots are where its answers say", async (t) => {
  const call = await openPage(t, "npm:chrome-devtools-mcp", "new_page", [], tempDir());
  assert(screenshotIn(await call("take_screenshot", { pageId: 2, filePath: "named.png" })).startsWith(home));
});
