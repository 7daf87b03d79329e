import fs from "node:fs";

export const median = (numbers) => numbers.toSorted((a, b) => a - b)[numbers.length >> 1];

/** How many milliseconds `work` takes. */
export async function timed(work) {
  const began = performance.now();
  await work();
  return performance.now() - began;
}

/** A process's resident memory now, or with "VmHWM" at its peak. NaN once it has ended. */
export const residentMib = (pid, field = "VmRSS") => new RegExp(`${field}:\\s+(\\d+)`).exec(fs.readFileSync(`/proc/${pid}/status`, "utf8"))?.[1] / 1024;

/** As Markdown; the first row is the heading. */
export function printTable([heading, ...rows]) {
  for (const row of [heading, heading.map(() => "---"), ...rows]) console.log(`| ${row.join(" | ")} |`);
}
