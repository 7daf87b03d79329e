// The conformance suite asks for tools and prompts by fixed names, and the gateway puts a server's
// name before each. This proxy adds that prefix to requests, and takes it out of answers.
import http from "node:http";
import { buffer } from "node:stream/consumers";
import { listen } from "../../e2e/lib/remote.js";

/** Stands before the endpoint at `url` for the length of test `t`, and returns its own URL. */
export async function withoutPrefix(t, url, prefix) {
  async function pass(request, response) {
    const body = (await buffer(request)).toString().replace(/(?<="name":\s*")test_/g, `${prefix}test_`);
    const headers = { ...request.headers, "content-length": Buffer.byteLength(body) };
    delete headers["transfer-encoding"];
    if (headers["mcp-name"]?.startsWith("test_")) headers["mcp-name"] = prefix + headers["mcp-name"];
    const onward = http.request(url, { method: request.method, headers }, (answer) => {
      delete answer.headers["content-length"];
      response.writeHead(answer.statusCode, answer.headers).flushHeaders();
      answer.on("data", (chunk) => response.write(chunk.toString().replaceAll(prefix, "")));
      answer.on("close", () => response.end());
    });
    onward.on("error", () => response.destroy()).end(body);
    response.on("close", () => onward.destroy());
  }
  return `${await listen(t, http.createServer(pass))}/mcp`;
}
