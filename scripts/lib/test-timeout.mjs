// Loaded before each end-to-end file; ends it when one test takes too long. Node 20's own
// --test-timeout limits a whole file, and does not say which test hung.
import fs from "node:fs";
import { beforeEach } from "node:test";

const limitS = Number(process.env.MCP_BOX_TEST_TIMEOUT || 120);

// The runner sets this in the processes that hold the tests.
if (process.env.NODE_TEST_CONTEXT) {
  let current = "the file's set-up";
  const timer = setTimeout(() => {
    fs.writeSync(2, `TIMED OUT after ${limitS} s, ending this file: ${current}\n`);
    process.exit(1);
  }, limitS * 1000).unref();

  beforeEach((test) => {
    current = test.name;
    timer.refresh();
  });
}
