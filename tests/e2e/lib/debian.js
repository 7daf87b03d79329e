// A Debian repository on loopback, and bases that install from it.
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import fs from "node:fs";
import { tempDir } from "./harness.js";
import { engine, serveFiles, tar } from "./sources.js";

function makePackage(name, files) {
  const control = `Package: ${name}\nVersion: 1.0\nArchitecture: all\nMaintainer: none\nDescription: none\n`;
  const dir = tempDir({ "DEBIAN/control": control, ...files });
  execFileSync("chmod", ["-R", "755", dir]);
  const file = `${tempDir()}/${name}.deb`;
  execFileSync("dpkg-deb", ["-Znone", "--root-owner-group", "--build", dir, file]);
  const bytes = fs.readFileSync(file);
  const digest = createHash("sha256").update(bytes).digest("hex");
  return { bytes, entry: `${control}Filename: ${name}.deb\nSize: ${bytes.length}\nSHA256: ${digest}\n` };
}

/** `packages` maps each name to its files. */
export async function debianRepository(packages) {
  const made = new Map(Object.entries(packages).map(([name, files]) => [`${name}.deb`, makePackage(name, files)]));
  const repository = await serveFiles((url) => {
    const file = url.split("/").pop();
    if (file === "Packages") return ["text/plain", [...made.values()].map(({ entry }) => entry).join("\n")];
    return ["application/octet-stream", made.get(file)?.bytes];
  });
  /** Makes the image `tag`: `parent`, with this as its only repository. */
  repository.base = (tag, parent) => {
    const line = `deb [trusted=yes] http://${repository.host}/ ./`;
    const Dockerfile = `FROM ${parent}\nRUN rm -rf /etc/apt/sources.list.d/* /var/lib/apt/lists/* && echo '${line}' >/etc/apt/sources.list`;
    return engine("POST", `/build?t=${tag}&forcerm=1&networkmode=host`, tar(tempDir({ Dockerfile }), "."));
  };
  return repository;
}
