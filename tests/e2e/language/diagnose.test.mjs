import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { test } from "node:test";
import { stripVTControlCharacters } from "node:util";
import { binary, sandbox } from "../../support/algal.mjs";
import { assertValid } from "../../support/schema.mjs";
import { gloss, program, run, writeStudy } from "./programs.mjs";

const PLACE = `At gloss.algal:3:10 (return) [generate]
   3 |   return generate "Define it." using word
Called from main.algal:6:13 (notes · hard) [each index 1]
`;

function diagnose(box, receipt) {
  return assertValid(
    "source-diagnostics",
    box.ok(["diagnose", box.write("receipt.json", receipt), "--source", "main.algal"]),
  );
}

test("a failure is traced to its line and its callers", (t) => {
  const box = sandbox(t);
  assert.deepEqual(diagnose(box, run(box, writeStudy(box))).issues, []);
  const [issue] = diagnose(box, run(box, writeStudy(box, ["only one"]))).issues;
  assert.deepEqual(
    [issue.kind, issue.code, issue.path],
    ["failure", "EFFECT_UNBOUND", "branch-1-arm-1-each/i1/result"],
  );
  assert.deepEqual(
    issue.callers.map(({ kind, index, location }) => [kind, index, location.source]),
    [["each", 1, "main.algal"]],
  );
  const { stdout } = box.run(["diagnose", "receipt.json", "--source", "main.algal", "--format", "text"]).expect(0);
  assert.ok(stdout.endsWith(`Recorded message: scripted response queue exhausted\n${PLACE}`), stdout);
});

test("a failed run on a terminal shows the place unasked", (t) => {
  const box = sandbox(t);
  run(box, writeStudy(box, ["only one"]));
  const command = '"$ALGAL" run main.algal --args args.json --responses responses.json';
  const env = { ...box.env, SHELL: "/bin/sh", ALGAL: binary };
  const { stdout } = spawnSync("script", ["-qec", command, "/dev/null"], { cwd: box.dir, env, encoding: "utf8" });
  assert.ok(stripVTControlCharacters(stdout).replaceAll("\r", "").includes(PLACE), stdout);
});

test("of two files with one digest, the one that was called is named", (t) => {
  const box = sandbox(t);
  for (const name of ["one", "two"]) box.write(`${name}.algal`, gloss);
  const before = 'import one from "./one.algal"\nimport two from "./two.algal"\n';
  box.write(
    "main.algal",
    program('let a = call one using { word: "a" }\n return call two using { word: a }', { before, result: "text" }),
  );
  assert.equal(diagnose(box, run(box, { responses: { result: ["only one"] } })).issues[0].location.source, "two.algal");
});

test("a wait within a loop is found, with its round", (t) => {
  const box = sandbox(t);
  box.write(
    "main.algal",
    program('return repeat n from 0 max_rounds 3 {\n let more = ask "More?" using n\n yield n + 1 } until false'),
  );
  const [{ kind, path, location, callers }] = diagnose(box, box.run(["run", "main.algal"]).json).issues;
  assert.deepEqual(
    [kind, path, location.role, location.span.start.line],
    ["suspension", "result/r0/b1-more", "ask", 4],
  );
  assert.deepEqual([callers[0].kind, callers[0].index], ["repeat", 0]);
});

test("an altered receipt, or the receipt of another program, is refused", (t) => {
  const box = sandbox(t);
  const receipt = run(box, writeStudy(box, []));
  box.fails(["diagnose", box.write("r.json", receipt), "--source", "gloss.algal"], "DIGEST_MISMATCH");
  receipt.failure.path = "result";
  box.fails(["diagnose", box.write("r.json", receipt), "--source", "main.algal"], "DIGEST_MISMATCH");
});
