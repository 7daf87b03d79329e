// Loads a 1 GiB image from real Nix into an empty engine, and prints the peak memory of the process
// that streams it. Run, as root: scripts/bench load
import assert from "node:assert/strict";
import fs from "node:fs";
import { box, tempDir } from "../e2e/lib/harness.js";
import { arch, emptyEngine, must, nixSettings, standInNixpkgs } from "../e2e/lib/images.js";

const dir = tempDir();
const sh = (script) => must("sh", ["-c", script], { cwd: dir });
const [digest] = (await sh("truncate -s 1G big && tar -cf layer.tar big && sha256sum layer.tar")).split(" ");
const rootfs = { type: "layers", diff_ids: [`sha256:${digest}`] };
fs.writeFileSync(`${dir}/config.json`, JSON.stringify({ os: "linux", architecture: arch, rootfs }));
fs.writeFileSync(`${dir}/manifest.json`, JSON.stringify([{ Config: "config.json", Layers: ["layer.tar"] }]));

// The script's parent is the process that streams; by the script's end all has gone through it.
const stream = `#!/bin/sh
PATH=/usr/bin:/bin
tar -C ${dir} -c layer.tar config.json manifest.json
grep VmHWM /proc/$PPID/status >${dir}/peak
`;
const engine = await emptyEngine();
const began = performance.now();
const env = { ...engine.env, ...nixSettings(), MCP_BOX_NIXPKGS: standInNixpkgs(stream) };
const { status, stderr } = await box(["build", "shell", "--source", "nix"], { env });
const seconds = (performance.now() - began) / 1000;
await engine.stop();
assert.equal(status, 0, stderr);
const peakMib = /\d+/.exec(fs.readFileSync(`${dir}/peak`, "utf8"))[0] / 1024;
console.log(`1 GiB loaded in ${seconds.toFixed(1)} s, with a peak of ${peakMib.toFixed(1)} MiB resident`);
