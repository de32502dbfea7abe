// Runs the tests for `make test`, `make unit` and `make e2e`, and closes with one line of totals.
//
//   test.mjs [--unit] [--e2e] [SUBSTRING...]
import { spawnSync } from "node:child_process";
import { existsSync, globSync, mkdtempDisposableSync, readFileSync } from "node:fs";
import { availableParallelism, tmpdir } from "node:os";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { run } from "node:test";
import { spec } from "node:test/reporters";
import { parseArgs } from "node:util";
import { built } from "../tests/support/algal.mjs";

const HANG_MS = 300_000;
const { values: kinds, positionals: substrings } = parseArgs({
  options: { unit: { type: "boolean" }, e2e: { type: "boolean" } },
  allowPositionals: true,
});
const totals = { passed: 0, failed: 0, skipped: 0 };

/** Named files always run. Otherwise all do, except under ThreadSanitizer, where a file opts in with `@tsan`. */
function isSelected(file) {
  if (substrings.length > 0) return substrings.some((substring) => file.includes(substring));
  return process.env.ALGAL_SANITIZE !== "thread" || readFileSync(file, "utf8").includes("@tsan");
}

function runUnitTests(files, scratch) {
  const log = join(scratch, "unit.tap");
  const env = { ...process.env, CK_TAP_LOG_FILE_NAME: log, CK_VERBOSITY: "silent" };
  const { status } = spawnSync(built("unit-tests"), files, { env, stdio: ["ignore", "inherit", "inherit"] });
  const lines = existsSync(log) ? readFileSync(log, "utf8").split("\n") : [];
  const passed = lines.filter((line) => line.startsWith("ok ")).length;
  const failures = lines.filter((line) => line.startsWith("not ok "));
  if (status !== 0 && failures.length === 0) failures.push("the unit test program did not finish");
  for (const failure of failures) console.log(`✖ ${failure.replace(/^not ok \d+ - /, "")}`);
  console.log(`${failures.length > 0 ? "✖" : "✔"} ${passed + failures.length} unit tests`);
  totals.passed += passed;
  totals.failed += failures.length;
}

async function runEndToEndTests(files) {
  const events = run({ files, concurrency: availableParallelism(), timeout: HANG_MS });
  events.on("test:pass", ({ details, skip, todo }) => {
    if (details.type !== "suite") totals[skip || todo ? "skipped" : "passed"]++;
  });
  events.on("test:fail", ({ details }) => {
    if (details.error.failureType !== "subtestsFailed") totals.failed++;
  });
  await pipeline(events, spec(), process.stdout, { end: false });
}

/** A test may expect its child to fail, or never look, so reports go to files where none can be missed. */
function logSanitizersTo(prefix) {
  for (const name of ["ASAN_OPTIONS", "UBSAN_OPTIONS", "TSAN_OPTIONS"])
    process.env[name] = `log_path=${prefix}:print_stacktrace=1:${process.env[name] ?? ""}`;
}

function countSanitizerReports(prefix) {
  for (const file of globSync(`${prefix}.*`)) {
    const report = readFileSync(file, "utf8");
    // A process that is killed while it checks for leaks leaves a log with no finding in it.
    if (!/SUMMARY: |runtime error: /.test(report)) continue;
    console.log(`✖ sanitizer report\n${report}`);
    totals.failed++;
  }
}

{
  using scratch = mkdtempDisposableSync(join(tmpdir(), "algal-"));
  const reports = join(scratch.path, "sanitizer");
  process.env.TMPDIR = scratch.path;
  logSanitizersTo(reports);
  const unit = kinds.unit ? globSync("tests/unit/**/*.c").filter(isSelected) : [];
  const e2e = kinds.e2e ? globSync("tests/**/*.test.mjs", { exclude: ["**/node_modules"] }).filter(isSelected) : [];
  if (unit.length > 0) runUnitTests(unit, scratch.path);
  if (e2e.length > 0) await runEndToEndTests(e2e.sort());
  countSanitizerReports(reports);
}

if (totals.skipped > 0) console.log(`${totals.skipped} skipped`);
console.log(`${totals.passed} passed, ${totals.failed} failed`);
process.exitCode = totals.passed > 0 && totals.failed === 0 ? 0 : 1;
