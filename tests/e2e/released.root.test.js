// What each release stored still opens whole, and what it printed as JSON is still printed.
import assert from "node:assert/strict";
import fs from "node:fs";
import { describe, test } from "node:test";
import { textOf } from "./lib/clients.js";
import { HOME, attempt, jsonValues, openSample, releases, run, session, tree } from "./lib/release-sample.js";

const PROJECT = ["-f", "project/mcp-box.yaml"];
const isObject = (value) => value !== null && typeof value === "object";

/** `now` without the members that `then` lacks, since a release may add members. */
function withoutNewMembers(now, then) {
  if (!isObject(now) || !isObject(then)) return now;
  if (Array.isArray(now)) return now.map((item, i) => withoutNewMembers(item, then[i]));
  const shared = Object.keys(now).filter((key) => key in then);
  return Object.fromEntries(shared.map((key) => [key, withoutNewMembers(now[key], then[key])]));
}

/** An image's tag ends in a hash of its recipe, which each release may change. */
const withoutRecipeHashes = (values) =>
  JSON.parse(JSON.stringify(values).replace(/(localhost\/mcp-box\/[\w/.-]+):[0-9a-f]+/g, "$1"));

/** The path and type of each value, such as ".servers[].name: string". */
function members(value, path = "") {
  if (Array.isArray(value)) return value.flatMap((item) => members(item, `${path}[]`));
  if (isObject(value)) return Object.entries(value).flatMap(([key, inner]) => members(inner, `${path}.${key}`));
  return [`${path}: ${value === null ? "null" : typeof value}`];
}

test("there is a sample of the first release", () => assert(releases.includes("0.1.0")));

for (const release of releases) {
  describe(`release ${release}`, () => {
    test("its specs, approvals, logs and checkpoints read the same, and each JSON member is printed", async (t) => {
      for (const { args, exact, status, values } of openSample(t, release).commands) {
        const result = await attempt(args);
        assert.equal(result.status, status, `${args.join(" ")}\n${result.stdout}${result.stderr}`);
        const now = jsonValues(result.stdout);
        if (exact) {
          const [actual, expected] = [withoutNewMembers(now, values), values].map(withoutRecipeHashes);
          assert.deepEqual({ args, values: actual }, { args, values: expected });
        }
        const printed = new Set(members(now));
        assert.deepEqual({ args, gone: members(values).filter((member) => !printed.has(member)) }, { args, gone: [] });
      }
    });

    test("its lock and approval start each built-in with every tool, and still refuse more", async (t) => {
      openSample(t, release);
      const { servers } = JSON.parse(fs.readFileSync(`${HOME}/project/mcp-box.lock`, "utf8"));
      for (const [name, { tools }] of Object.entries(servers)) {
        const offered = JSON.parse(await run(["tools", name, ...PROJECT, "--json"])).map((tool) => tool.name);
        assert.deepEqual(offered.sort(), Object.keys(tools).sort());
      }
      const wider = await attempt(["run", "web", ...PROJECT, "--allow-host", "example.org"]);
      assert.match(wider.stderr, /more than the lock permits/);
      fs.appendFileSync(`${HOME}/project/mcp-box.yaml`, "# changed\n");
      assert.equal((await attempt(["trust", "project/mcp-box.yaml", "--check"])).status, 1);
    });

    test("its data folders are found", async (t) => {
      openSample(t, release);
      const query = '{"query":"select text from notes"}';
      assert.match(await run(["call", "notes", "read_query", query]), /kept by notes/);
      assert.match(await run(["call", "db", "read_query", query, ...PROJECT]), /kept by db/);
    });

    test("its checkpoints undo a box, and reverse an undo", async (t) => {
      const { ids, before } = openSample(t, release);
      await run(["undo", ids.work]);
      const { "run.log": leftOut, ...covered } = tree(`${HOME}/work`);
      assert.match(leftOut, /line/);
      assert.deepEqual(covered, before.work);

      assert.deepEqual(tree(`${HOME}/scratch`), before.scratch);
      await run(["undo", ids.undo]);
      assert.equal(fs.readFileSync(`${HOME}/scratch/undone.txt`, "utf8"), "after\n");
    });

    test("its clients' entries start, and its records put their files back to the byte", async (t) => {
      const { clientFiles } = openSample(t, release);
      const { args, env } = JSON.parse(fs.readFileSync(`${HOME}/.config/zed/settings.json`, "utf8")).context_servers.notes;
      const client = await session(t, args, env);
      assert.match(textOf(await client.callTool({ name: "list_tables", arguments: {} })), /notes/);
      await client.close();

      const records = `${HOME}/.local/state/mcp-box/clients`;
      const backups = Object.entries(tree(records)).filter(([name]) => name.endsWith(".backup"));
      for (const name of ["cursor", "codex", "zed"]) await run(["config", "notes", "--client", name, "--remove"]);
      await run(["adopt", "claude-desktop", "--undo", "--yes"]);
      for (const [name, text] of Object.entries(clientFiles)) assert.equal(fs.readFileSync(`${HOME}/${name}`, "utf8"), text);
      assert(!fs.existsSync(`${HOME}/.config/zed/settings.json`));
      assert.equal(backups.length, 3);
      for (const [name, contents] of backups) assert.equal(tree(records)[name], contents);
    });

    test("its lazy answers are served with no engine", async (t) => {
      const { lazyTools } = openSample(t, release);
      // A folder's name follows from the version and the spec, so a run shows where today's is.
      const answers = `${HOME}/.cache/mcp-box/answers`;
      fs.renameSync(`${answers}/${fs.readdirSync(answers)[0]}`, `${HOME}/released-answers`);
      await (await session(t, ["run", "notes"])).close();
      const folder = `${answers}/${fs.readdirSync(answers)[0]}`;
      fs.rmSync(folder, { recursive: true });
      fs.renameSync(`${HOME}/released-answers`, folder);

      const client = await session(t, ["run", "notes"], { DOCKER_HOST: `unix://${HOME}/no-engine.sock` });
      assert.deepEqual((await client.listTools()).tools, lazyTools);
      await client.close();
    });
  });
}
