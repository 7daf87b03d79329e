export const median = (numbers) => numbers.toSorted((a, b) => a - b)[numbers.length >> 1];

/** How many milliseconds `work` takes. */
export async function timed(work) {
  const began = performance.now();
  await work();
  return performance.now() - began;
}

/** As Markdown; the first row is the heading. */
export function printTable([heading, ...rows]) {
  for (const row of [heading, heading.map(() => "---"), ...rows]) console.log(`| ${row.join(" | ")} |`);
}
