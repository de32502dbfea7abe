// Timing and reporting for benchmarks. Every figure stands beside a peer's from the same run, in a Markdown table.

const WIDTHS = [64, 14, 36, 8, 7, 6];

function printCells(cells) {
  console.log(`| ${cells.map((cell, column) => cell.padEnd(WIDTHS[column])).join(" | ")} |`);
}

function figure(value) {
  return value.toLocaleString("en-US", { maximumSignificantDigits: 3 });
}

export function heading() {
  printCells(["What", "ALGAL", "Peer", "Ratio", "Target", "Result"]);
  printCells(WIDTHS.map((width) => "-".repeat(width)));
}

/**
 * Prints one result. `ours` and `peer` are in `unit`, and less is better unless `higherIsBetter`. The ratio says how
 * many times better ours is, and `target` is the least that it should be. With no peer, `limit` is the worst that
 * ours should be. With neither, the row only informs.
 */
export function row({ what, unit, ours, peer, peerName = "", target, limit, higherIsBetter = false }) {
  const timesBetter = (other) => (higherIsBetter ? ours / other : other / ours);
  const verdict = (met) => (met ? "met" : "missed");
  const comparison =
    peer === undefined ? ["", ""] : [`${figure(peer)} ${unit} ${peerName}`, `${figure(timesBetter(peer))}×`];
  let goal = ["", ""];
  if (target !== undefined) goal = [`${figure(target)}×`, verdict(timesBetter(peer) >= target)];
  if (limit !== undefined) goal = [`${figure(limit)} ${unit}`, verdict(higherIsBetter ? ours >= limit : ours <= limit)];
  printCells([what, `${figure(ours)} ${unit}`, ...comparison, ...goal]);
}

export function median(values) {
  return values.toSorted((a, b) => a - b)[values.length >> 1];
}

/** The median wall-clock milliseconds of `action(index)`, which may be async. */
export async function time(action, { runs = 9, warmups = 1 } = {}) {
  const samples = [];
  for (let index = 0; index < warmups + runs; index++) {
    const start = performance.now();
    await action(index);
    samples.push(performance.now() - start);
  }
  return median(samples.slice(warmups));
}
