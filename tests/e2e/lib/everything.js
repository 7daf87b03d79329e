// The official `everything` server, as a user's entry that runs it from the tests' own node_modules.
import { testsDir } from "./sources.js";

/** `transport` is its argument: stdio, streamableHttp or sse. It listens on port 3001. */
export const everything = (transport) => ({
  from: "filesystem",
  command: ["node", "/modules/node_modules/@modelcontextprotocol/server-everything/dist/index.js", transport],
  mounts: [`${testsDir}/node_modules:/modules/node_modules`],
});
