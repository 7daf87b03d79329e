// Stands between an engine and a real registry, and gives mcp-box a Docker login for it.
import fs from "node:fs";
import http from "node:http";
import { tempDir } from "./harness.js";
import { serve } from "./images.js";

/** A mirror of the registry, as HOST/mirror. `intercept` returns true if it has answered. */
export const mirrorOf = async (registry, t, intercept = () => false) =>
  `${await serve(t, (request, reply) => {
    if (intercept(request, reply)) return;
    const url = `http://${registry.host}${request.url.replace("/v2/mirror/", "/v2/")}`;
    http
      .request(url, { method: request.method, headers: request.headers, agent: false }, (answer) =>
        answer.pipe(reply.writeHead(answer.statusCode, answer.headers)),
      )
      .end();
  })}/mirror`;

/** An `intercept` that lets only this basic login through. */
export const requiring = (auth) => (request, reply) =>
  request.headers.authorization !== `Basic ${auth}` && reply.writeHead(401, { "WWW-Authenticate": 'Basic realm="test"' }).end();

/** Settings for a Docker config folder with this config.json, and a helper called `test`. */
export function dockerConfig(config, helper = "") {
  const dir = tempDir({ "config.json": JSON.stringify(config) });
  fs.writeFileSync(`${dir}/docker-credential-test`, `#!/bin/sh\n${helper}\n`, { mode: 0o755 });
  return { DOCKER_CONFIG: dir, PATH: `${dir}:/usr/bin:/bin` };
}
