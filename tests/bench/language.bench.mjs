// Compiling, set against the time that `algal` takes merely to start; drawing; and one evaluation.
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { binary, built, root, sandbox } from "../support/algal.mjs";
import { row, time } from "../support/bench.mjs";

const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
const nanoseconds = (...args) => Number(execFileSync(built("bench/language"), args));

const record = (salt) => `{ ${times(10, (field) => `f${field}: data.k${field} + ${salt}`).join(", ")} }`;

/** The first file calls 15 others. Each has 24 bindings and about 1,000 expressions, and a comment fills it to 64 KiB. */
function fullFile(index) {
  const imports = times(index === 0 ? 15 : 0, (child) => `import part${child + 1} from "./part${child + 1}.algal"\n`);
  const steps = times(24, (step) => {
    const data = record(index * 100 + step);
    if (step < imports.length) return `call part${step + 1} using { data: ${data} }`;
    // One budget of 64 agent calls must cover all the files.
    if (step >= 22) return `decide "Question?" using ${data} as choice { a: "A", b: "B", c: "C" }`;
    if (step >= 20) return `generate "Step." using ${data}`;
    return step < 15 ? `call look using { data: ${data} }` : data;
  });
  const text = `${imports.join("")}tool look(data: json) -> { seen: json } from "look.v1"
program part${index}(data: json) -> json {
  budget { max_agent_calls: 64 }
${steps.map((step, number) => `  let v${number} = ${step}\n`).join("")}  return [v0]
}
/*`;
  return `${text.padEnd(65_534, " filler\n")}*/`;
}

using box = sandbox();
for (let index = 0; index < 16; index++) box.write(`part${index}.algal`, fullFile(index));
const command = (...args) => time(() => box.run(args).expect(0), { runs: 21 });

const start = { unit: "ms CPU", peer: nanoseconds("start", binary) / 1e6, peerName: "to start algal", target: 1 };
row({
  what: "Compile examples/implement.algal",
  ours: nanoseconds("compile", join(root, "examples/implement.algal")) / 1e6,
  ...start,
});
row({ what: "Compile the largest file", ours: nanoseconds("compile", box.path("part1.algal")) / 1e6, ...start });
row({
  what: "Compile the largest project: 16 such files, 1 MiB",
  ours: nanoseconds("compile", box.path("part0.algal")) / 1e6,
  ...start,
});
row({
  what: "`algal diagram` of the largest file, as Mermaid",
  unit: "ms",
  ours: await command("diagram", "part1.algal"),
});
row({
  what: "`algal diagram` of the largest file, as SVG",
  unit: "ms",
  ours: await command("diagram", "part1.algal", "--format", "svg"),
});
row({ what: "Check and evaluate a small expression", unit: "ns", ours: nanoseconds() });
