// Runs tests/bench/*.bench.mjs for `make bench`, one at a time so that none disturbs another.
//
//   bench.mjs [SUBSTRING]
import { spawnSync } from "node:child_process";
import { globSync } from "node:fs";
import { availableParallelism, cpus } from "node:os";
import { heading } from "../tests/support/bench.mjs";

const files = globSync("tests/bench/*.bench.mjs").filter((file) => file.includes(process.argv[2] ?? ""));
if (files.length === 0) throw new Error(`no benchmark matches "${process.argv[2]}"`);

console.log(`${cpus()[0].model}, ${availableParallelism()} cores, Node.js ${process.versions.node}\n`);
heading();
for (const file of files.sort()) {
  if (spawnSync(process.execPath, [file], { stdio: "inherit" }).status === 0) continue;
  console.error(`${file} failed`);
  process.exitCode = 1;
}
