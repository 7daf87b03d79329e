// A server that costs next to nothing itself: `bulk` answers with 8 MiB that were encoded beforehand,
// and all else with a few bytes. The text is like source code, with an escape every 20 bytes or so.
const row = '    if (strcmp(entry->name, "example") == 0) return describe(entry, "found");\n';
const encoded = JSON.stringify(row).slice(1, -1);
const bulk = Buffer.from(encoded.repeat(Math.floor((8 << 20) / encoded.length)));

require("node:readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, params } = JSON.parse(line);
  const head = `{"jsonrpc":"2.0","id":${id},"result":{"content":[{"type":"text","text":"`;
  if (id === undefined) return;
  if (params.name !== "bulk") return process.stdout.write(`${head}ok"}]}}\n`);
  for (const part of [head, bulk, '"}]}}\n']) process.stdout.write(part);
});
