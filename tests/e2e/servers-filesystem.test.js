// The built-in `filesystem` server in its box, through both official clients.
import assert from "node:assert/strict";
import fs from "node:fs";
import test from "node:test";
import { connect, sdks, textOf } from "./lib/clients.js";
import { tempDir } from "./lib/harness.js";
import { toolbox } from "./lib/tools.js";

const PICTURE = Buffer.from("89504e470d0a1a0a00ff", "hex");

for (const sdk of sdks) {
  test(`filesystem, ${sdk.name}`, async (t) => {
    const dir = tempDir({ "docs/a.txt": "one\ntwo é\n", "dot.png": PICTURE });
    const client = await connect(t, sdk, ["run", "filesystem", "--workspace", dir, "--", "/workspace"]);
    const { ok, fails, assertAllCalled } = await toolbox(client);
    const text = async (name, args) => textOf(await ok(name, args));
    const path = "/workspace/docs/a.txt";

    await t.test("reads", async () => {
      assert.equal(await text("read_file", { path }), "one\ntwo é\n");
      assert.equal(await text("read_text_file", { path, head: 1 }), "one");
      assert.match(await text("read_multiple_files", { paths: [path] }), /two é/);
      assert.match(await text("get_file_info", { path }), /size: 11\b/);
      const { content } = await ok("read_media_file", { path: "/workspace/dot.png" });
      assert.equal(content[0].data, PICTURE.toString("base64"));
    });

    await t.test("lists and searches", async () => {
      const path = "/workspace";
      assert.match(await text("list_allowed_directories"), /^\/workspace$/m);
      assert.match(await text("list_directory", { path }), /\[DIR\] docs/);
      assert.match(await text("list_directory_with_sizes", { path }), /dot\.png +10 B/);
      assert.match(await text("directory_tree", { path }), /"a\.txt"/);
      assert.equal(await text("search_files", { path, pattern: "**/*.txt" }), "/workspace/docs/a.txt");
    });

    await t.test("writes files that the caller owns", async () => {
      const source = "/workspace/new/draft.txt";
      await ok("create_directory", { path: "/workspace/new" });
      await ok("write_file", { path: source, content: "old text" });
      await ok("edit_file", { path: source, edits: [{ oldText: "old", newText: "new" }] });
      await ok("move_file", { source, destination: "/workspace/new/final.txt" });
      assert.equal(fs.readFileSync(`${dir}/new/final.txt`, "utf8"), "new text");
      assert.equal(fs.statSync(`${dir}/new/final.txt`).uid, process.getuid());
    });

    await t.test("keeps to the workspace", async () => {
      await fails("write_file", { path: "/tmp/outside.txt", content: "" }, /outside allowed directories/);
    });

    assertAllCalled();
  });
}

test("filesystem moves files from one mount to another", async (t) => {
  const dir = tempDir({
    "packages/a b/.vscode/tasks.json": "{}",
    "packages/a b/kept.txt": "kept",
    "packages/b/one.txt": "one",
    "packages/b/folder/deep/run.sh": "two",
  });
  fs.chmodSync(`${dir}/packages/b/folder/deep/run.sh`, 0o750);
  fs.utimesSync(`${dir}/packages/b/folder/deep/run.sh`, 1000, 1000);
  fs.symlinkSync("deep/run.sh", `${dir}/packages/b/folder/link`);
  const [other, readOnly] = [tempDir(), tempDir({ "fixed.txt": "fixed" })];
  const mounts = ["-w", dir, "--mount", `${other}:/other:rw`, "--mount", `${readOnly}:/read-only`];
  const { ok, fails } = await toolbox(await connect(t, sdks[0], ["run", "filesystem", ...mounts]));

  await ok("move_file", { source: "/workspace/packages/b/one.txt", destination: "/workspace/one.txt" });
  await ok("move_file", { source: "/workspace/packages/b/folder", destination: "/other/folder" });
  assert.deepEqual(fs.readdirSync(`${dir}/packages/b`), []);
  assert.equal(fs.readFileSync(`${dir}/one.txt`, "utf8"), "one");
  assert.equal(fs.readlinkSync(`${other}/folder/link`), "deep/run.sh");
  const { mode, mtimeMs } = fs.statSync(`${other}/folder/deep/run.sh`);
  assert.deepEqual([mode & 0o777, mtimeMs], [0o750, 1e6]);

  // What cannot be moved whole is not moved at all.
  await fails("move_file", { source: "/workspace/packages/a b", destination: "/other/a" }, /protected path/);
  await fails("move_file", { source: "/workspace/packages/a b/.vscode/tasks.json", destination: "/other/t" }, /EROFS/);
  await fails("move_file", { source: "/read-only/fixed.txt", destination: "/other/fixed.txt" }, /EROFS/);
  await fails("move_file", { source: "/workspace/one.txt", destination: "/read-only/one.txt" }, /EROFS/);
  assert.deepEqual(fs.readdirSync(other), ["folder"]);
  assert(fs.existsSync(`${dir}/one.txt`) && fs.existsSync(`${dir}/packages/a b/kept.txt`));
});
