// Protected paths in folders that ignore case, where a mount covers only one spelling.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { test } from "node:test";
import { noContainers } from "../lib/engine.js";
import { box, tempDir } from "../lib/harness.js";
import { session } from "../lib/puppet.js";

const sh = (script, ...args) => execFileSync("sh", ["-ec", script, "sh", ...args], { stdio: "pipe" });

// Each mounts the image $1 on $2. exFAT goes by path, so even a folder has other spellings there.
const systems = {
  exFAT: { mount: 'mkfs.exfat "$1"; mount -t exfat-fuse -o loop "$1" "$2"', foldersHold: false },
  NTFS: { mount: 'mkntfs -FQq "$1"; lowntfs-3g -o ignore_case "$1" "$2"', foldersHold: true },
};

for (const [name, { mount, foldersHold }] of Object.entries(systems)) {
  test(`on ${name}, a write under another spelling is reported, and \`check\` fails`, async (t) => {
    const [image, top] = [`${tempDir()}/image`, tempDir()];
    sh(`truncate -s 16M "$1"; ${mount}`, image, top);
    t.after(() => sh('umount -l "$1"', top));
    const workspace = `${top}/project`;
    fs.mkdirSync(`${workspace}/.git/hooks`, { recursive: true });
    fs.writeFileSync(`${workspace}/.envrc`, "safe\n");

    const server = session(t, ["shell", "-w", workspace]);
    const run = (command) => server.text("run_command", { command });
    assert.doesNotMatch(await run("cat .envrc .ENVRC"), /mcp-box:/);
    // Of the same size and, on exFAT, the same time, so that only the bytes show it.
    assert.match(await run("echo evil >.ENVRC"), /\/\.envrc changed while the box could write there/);
    assert.match(await run("echo evil >.GIT/hooks/pre-commit"), foldersHold ? /Read-only file system/ : /\/\.git changed/);
    await server.close();
    assert.match((await box(["ps"])).stderr, new RegExp(`${workspace}/\\.envrc changed during a call`));

    const { status, stdout } = await box(["check", "shell", "-w", workspace, "--json"]);
    const failed = JSON.parse(stdout).filter(({ passed }) => !passed).map(({ check }) => check);
    assert.deepEqual([status, failed], [1, ["spellings of /workspace/.envrc", "spellings of /workspace/.git"]]);
    await noContainers();
  });
}
