// The built-in `sqlite` server in its box, through both official clients.
import assert from "node:assert/strict";
import fs from "node:fs";
import test from "node:test";
import { connect, sdks, textOf } from "./lib/clients.js";
import { isGvisor } from "./lib/engine.js";
import { box, tempDir, until } from "./lib/harness.js";
import { toolbox } from "./lib/tools.js";

const NUMBERS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)";

async function open(t, sdk, words) {
  const server = await toolbox(await connect(t, sdk, ["run", "sqlite", ...words]));
  const data = async (name, args) => (await server.ok(name, args)).structuredContent;
  return { ...server, data, rows: async (query) => (await data("read_query", { query })).rows };
}

for (const sdk of sdks) {
  test(`sqlite, ${sdk.name}`, async (t) => {
    const dir = tempDir();
    const words = ["--workspace", dir, "--", "--db", "/workspace/test.db"];
    const { tools, ok, data, rows, fails, cancel, assertAllCalled } = await open(t, sdk, words);

    await t.test("creates, fills, lists and describes a table", async () => {
      await ok("create_table", { query: "CREATE TABLE t (id INTEGER PRIMARY KEY, v)" });
      const written = await data("write_query", { sql: "INSERT INTO t VALUES (1, 'é'), (9007199254740993, x'00ff')" });
      assert.deepEqual(written, { statements: 1, changes: 2, last_insert_rowid: { integer: "9007199254740993" } });
      assert.deepEqual((await data("list_tables")).tables, [{ name: "t", type: "table" }]);
      const { columns } = await data("describe_table", { table_name: "t" });
      assert.deepEqual(columns[0], { name: "id", type: "INTEGER", notnull: 0, dflt_value: null, pk: 1 });
      assert.equal(fs.statSync(`${dir}/test.db`).uid, process.getuid());
      const writers = tools.filter((tool) => !tool.annotations.readOnlyHint).map((tool) => tool.name);
      assert.deepEqual(writers, ["write_query", "create_table"]);
    });

    await t.test("gives values that JavaScript reads exactly", async () => {
      const result = await ok("read_query", { query: "SELECT id, v, NULL v, 9e999 v FROM t" });
      const infinity = { real: "Infinity" };
      assert.deepEqual(result.structuredContent, {
        columns: ["id", "v", "v", "v"],
        rows: [
          [1, "é", null, infinity],
          [{ integer: "9007199254740993" }, { blob: "00ff" }, null, infinity],
        ],
      });
      assert.deepEqual(JSON.parse(textOf(result)), result.structuredContent);
    });

    await t.test("pages long results and cuts huge cells", async () => {
      const page = await data("read_query", { query: `${NUMBERS} SELECT i FROM n`, limit: 2, offset: 5 });
      assert.deepEqual(page, { columns: ["i"], rows: [[6], [7]], next_offset: 7 });
      const [[cell]] = await rows("SELECT CAST(zeroblob(20000000) AS TEXT)");
      assert.deepEqual([cell.truncated, cell.bytes], [true, 20000000]);
    });

    await t.test("lets read_query read by any route and write by none", async () => {
      await ok("create_table", { query: "CREATE VIRTUAL TABLE f USING fts5(x)" });
      assert.deepEqual(await rows("SELECT count(*) FROM f('a'), json_each('[1]'), pragma_table_info('t')"), [[0]]);
      const before = fs.readFileSync(`${dir}/test.db`);
      for (const query of [
        "WITH x AS (SELECT 1) DELETE FROM t RETURNING id",
        "SELECT 1; DELETE FROM t",
        "ATTACH '/workspace/other.db' AS other",
        "VACUUM INTO '/workspace/other.db'",
        "PRAGMA journal_mode = WAL",
      ])
        await fails("read_query", { query }, /read_query (only reads|runs one statement)/);
      assert(fs.readFileSync(`${dir}/test.db`).equals(before));
      assert.deepEqual(fs.readdirSync(dir), ["test.db"]);
    });

    await t.test("cancels a runaway query and rolls it back", async () => {
      const started = () => until("the journal", () => fs.existsSync(`${dir}/test.db-journal`));
      await cancel("write_query", { query: `DELETE FROM t; ${NUMBERS} SELECT max(i) FROM n` }, started);
      assert.equal((await data("write_query", { query: "UPDATE t SET v = 0" })).changes, 2);
    });

    assertAllCalled();
  });
}

test("two boxes share db.sqlite, and one that has it read-only can read it", { skip: isGvisor && "gVisor keeps file locks to one box" }, async (t) => {
  const dir = tempDir();
  const query = "INSERT INTO t SELECT count(*) FROM t";
  await t.test("writing", async (t) => {
    const writers = await Promise.all(sdks.map((sdk) => open(t, sdk, ["--workspace", dir])));
    await writers[0].ok("write_query", { query: "PRAGMA journal_mode = WAL; CREATE TABLE t (x)" });
    await Promise.all(Array.from({ length: 20 }, (_, i) => writers[i % 2].ok("write_query", { query })));
  });
  await t.test("reading", async (t) => {
    const reader = await open(t, sdks[0], ["--mount", `${dir}:/shared:ro`, "--", "--db-path", "/shared/db.sqlite"]);
    assert.deepEqual(await reader.rows("SELECT count(DISTINCT x) FROM t"), [[20]]);
    await reader.fails("write_query", { query }, /share its folder writable/);
  });
});

test("with no workspace, the database is in the data folder and outlives the box", async (t) => {
  await (await open(t, sdks[0], [])).ok("create_table", { query: "CREATE TABLE kept (x)" });
  assert.deepEqual(await (await open(t, sdks[0], [])).data("list_tables"), {
    database: "/data/db.sqlite",
    tables: [{ name: "kept", type: "table" }],
  });
});

test("a flag that sqlite does not have gets its usage", async () => {
  const { status, stdout, stderr } = await box(["run", "sqlite", "--", "--database", "x"]);
  assert.deepEqual([status, stdout], [2, ""]);
  assert.match(stderr, /usage: mcp-box-sqlite \[--db FILE/);
});
