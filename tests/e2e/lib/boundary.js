// The tests of a box's boundary that hold for a container and a pod alike.
import assert from "node:assert/strict";
import { test } from "node:test";
import { isPodman, withBridge } from "./engine.js";
import { bash, box } from "./harness.js";
import { assertRefused } from "./puppet.js";

export function testBoundary() {
  test("the root is read-only", async () => {
    const { status, stderr } = await bash("touch /etc/naughty");
    assert.match(stderr, /Read-only file system/);
    assert.equal(status, 1);
  });

  test("no name resolves", async () => {
    assert.equal((await box(["run", "shell", "--", "curl", "-I", "https://example.test"])).status, 6);
  });

  test("a missing command gives 127, and one that cannot be run 126", async () => {
    assertRefused(await box(["run", "shell", "--", "sudo", "-l"]), 127, /sudo: command not found/);
    assertRefused(await box(["run", "shell", "--exec", "--", "/etc/bash.bashrc"]), 126, /cannot execute/);
  });

  test("only the variables that are named enter", async () => {
    const env = { PASSED: "a b", NOT_PASSED: "x" };
    const { stdout } = await box(["run", "shell", "-e", "PASSED", "--env=SET=1=2", "--", "env"], { env });
    const variables = stdout.trim().split("\n");
    const podmansOwn = isPodman ? ["TERM=xterm", "container=podman"] : [];
    const names = variables.filter((line) => !podmansOwn.includes(line)).map((line) => line.split("=")[0]);
    assert.deepEqual(names.sort(), ["HOME", "HOSTNAME", "LOGNAME", "PASSED", "PATH", "SET", "USER"]);
    assert(variables.includes("PASSED=a b") && variables.includes("SET=1=2"));
  });

  test("--network bridge gives the engine's own network", withBridge, async () => {
    assert.match((await bash("ls /sys/class/net", ["-n", "bridge"])).stdout, /eth0/);
  });

  test("--data outlives the box, and is the server's own", async () => {
    await bash("echo kept >/data/file", ["--data"]);
    assert.equal((await bash("cat /data/file", ["--data"])).stdout, "kept\n");
    const other = await box(["run", "sqlite", "--data", "--", "ls", "/data"]);
    assert.deepEqual([other.status, other.stdout], [0, ""], other.stderr);
  });
}
