// What other kinds of machine need, shown on the real engine.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";
import { api, proxyEngine } from "./lib/engine.js";
import { bash, binary, launch, tempDir } from "./lib/harness.js";
import { commit } from "./lib/projects.js";

test("git reads a workspace that shows another owner, as on Docker Desktop", async () => {
  const dir = tempDir({ file: "" });
  commit(dir);
  execFileSync("sh", ["-c", 'chown -R 77:77 "$0" && chmod -R a+rX "$0"', dir]);
  const { stdout, stderr } = await bash("git -C /repository log --format=%s", ["--mount", `${dir}:/repository`]);
  assert.equal(stdout, "work\n", stderr);
});

test("the engine accepts what a box asks for under SELinux", async (t) => {
  const info = (await api("GET", "/info")).json;
  info.SecurityOptions.push("name=selinux");
  let asked;
  const { env } = await proxyEngine(t, {
    intercept: (request, reply) => /^\/v[\d.]+\/info$/.test(request.url) && reply.end(JSON.stringify(info)),
    create: (_, host) => (asked = host),
  });
  const { stdout, stderr } = await bash("touch /data/a /workspace/b && echo written", ["--data", "-w", tempDir()], { env });
  assert.equal(stdout, "written\n", stderr);
  assert(asked.SecurityOpt.includes("label=disable"));
  assert(asked.Binds.some((bind) => bind.endsWith(":/data:rw,z")));
});

test("a folder that an engine in a VM cannot see gets both ways to mend that", async (t) => {
  const message = 'invalid mount config for type "bind": bind source path does not exist: /x';
  const { env } = await proxyEngine(t, {
    intercept: ({ url }, reply) => /\/containers\/create\?name=mcp-box-shell/.test(url) && reply.writeHead(400).end(JSON.stringify({ message })),
  });
  const { status, stderr } = await bash("true", ["-w", tempDir()], { env });
  assert.equal(status, 125);
  assert.match(stderr, /add the folder to its file sharing.*restart the engine/);
});

test("a machine with no kubectl is told so", async () => {
  // mcp-box also looks outside PATH, so this machine's own copies are covered, in a namespace.
  const hide = 'for at in {/opt/homebrew,/usr/local,/usr,/snap}/bin/kubectl; do [ ! -e $at ] || /bin/mount --bind /dev/null $at || exit; done; exec "$@"';
  const args = ["--mount", "/bin/bash", "-c", hide, "bash", binary, "run", "shell", "--launcher", "kubernetes", "--", "true"];
  const child = launch("/usr/bin/unshare", args, { env: { PATH: tempDir(), HOME: tempDir() }, stdio: ["ignore", "pipe", "pipe"] });
  const { status, stderr } = await child.ended;
  assert.match(stderr, /needs kubectl, which is not in PATH; install it, or use --launcher docker/);
  assert.equal(status, 125);
});
