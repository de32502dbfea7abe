// The commands that run, check and compare organisms.
import assert from "node:assert/strict";
import { globSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { test } from "node:test";
import { root, sandbox } from "../support/algal.mjs";
import { canonical, digest, sealed } from "../support/canonical.mjs";
import { askOrganism, edge, organism, writeAsk } from "../support/organisms.mjs";

const ASK_DIGEST = "sha256:0f06540224f2c3835ef6b5ebd90ee6ae2b622d240c70137bc817753da8232582";
const ASK_RECEIPT = "sha256:6a459d246cc7ccd2da7be85a0f070f75748de6606bf54f40d5904aef4386289d";
const RUN_ASK = ["run", "ask.json", "--args", "args.json"];

test("run prints one canonical receipt and leaves no store behind", (t) => {
  const box = sandbox(t);
  const result = box.run(writeAsk(box)).expect(0);
  assert.equal(result.stdout, `${canonical(result.json)}\n`);
  assert.equal(result.json.digest, ASK_RECEIPT);
  assert.equal(box.exists(".algal"), false);
});

test("run exits with 1, and still prints the receipt, when a cell fails", (t) => {
  const box = sandbox(t);
  writeAsk(box);
  const { failure } = box.run(RUN_ASK).expect(1).json;
  assert.deepEqual([failure.code, failure.path], ["EFFECT_UNBOUND", "say"]);
});

test("run reads arguments from standard input", (t) => {
  const box = sandbox(t);
  const command = writeAsk(box).with(3, "-");
  assert.equal(box.ok(command, { input: box.read("args.json") }).digest, ASK_RECEIPT);
});

test("a command executor is given the request that the receipt names", (t) => {
  const box = sandbox(t);
  writeAsk(box);
  const [effect] = box.ok([...RUN_ASK, "--executor-cmd", "cat >request.json; echo '\"yo\"'"]).effects;
  assert.equal(effect.output, "yo");
  assert.equal(effect.requestDigest, digest(box.readJson("request.json")));
});

test("a route picks its executor by name", (t) => {
  const box = sandbox(t);
  writeAsk(box, { route: { preset: "second" } });
  box.write("executors.json", { first: "cat >/dev/null; echo '\"1\"'", second: "cat >/dev/null; echo '\"2\"'" });
  assert.equal(box.ok([...RUN_ASK, "--executors", "executors.json"]).cells.say.outputs.out, "2");
});

test("--write keeps what verify needs, so that a digest or its prefix is enough", (t) => {
  const box = sandbox(t);
  const stored = digest(box.ok([...writeAsk(box), "--write"]));
  assert.equal(box.read(".algal/.gitignore").trim(), "*");
  for (const name of [stored, stored.slice(0, 19), stored.slice(7, 19), `.algal/runs/${stored.slice(7)}.json`])
    assert.deepEqual(box.ok(["verify", name]), { ok: true, digest: ASK_RECEIPT, outcome: "complete", mismatches: [] });
});

test("verify calls no executor", (t) => {
  const box = sandbox(t);
  writeAsk(box);
  box.write("receipt.json", box.ok([...RUN_ASK, "--executor-cmd", "cat >/dev/null; echo x >>calls; echo '\"yo\"'"]));
  assert.equal(box.ok(["verify", "receipt.json", "ask.json"]).ok, true);
  assert.equal(box.read("calls"), "x\n");
});

test("verify finds an edited output even under a recomputed digest", (t) => {
  const box = sandbox(t);
  const receipt = box.ok(writeAsk(box));
  receipt.cells.say.outputs.out = "no";
  box.write("receipt.json", sealed(receipt));
  const report = box.run(["verify", "receipt.json", "ask.json"]).expect(1).json;
  assert.deepEqual(report.mismatches, ["cell say: outputs differ"]);
});

test("verify refuses a forged digest, another manifest and a missing one", (t) => {
  const box = sandbox(t);
  const receipt = box.ok(writeAsk(box));
  box.write("receipt.json", receipt);
  box.write("forged.json", { ...receipt, digest: digest(0) });
  box.write("other.json", askOrganism({ prompt: "Other." }));
  assert.deepEqual(box.run(["verify", "forged.json", "ask.json"]).expect(1).json.mismatches, [
    "receipt records differ",
  ]);
  assert.match(box.run(["verify", "receipt.json", "other.json"]).expect(1).json.mismatches[0], /^manifestDigest: /);
  box.fails(["verify", "receipt.json"], "STORE_MISS");
});

/** Writes suspended.json: a run whose first question was answered, and whose second must wait. */
function suspend(box) {
  const { cells, edges } = askOrganism();
  const again = { ...cells[1], id: "again" };
  box.write("twice.json", organism("twice", [...cells, again], [...edges, edge("say.out", "again.q")]));
  box.write("args.json", { in: { q: "hi" } });
  const executor = "if grep -q again; then exit 75; else echo '\"first\"'; fi";
  const receipt = box.run(["run", "twice.json", "--args", "args.json", "--executor-cmd", executor]).expect(1).json;
  box.write("suspended.json", receipt);
  return receipt;
}

test("resume asks only for what the suspended run lacked", (t) => {
  const box = sandbox(t);
  assert.equal(suspend(box).outcome, "suspended");
  box.write("later.json", { say: "asked twice", again: "second" });
  const receipt = box.ok(["resume", "suspended.json", "twice.json", "--responses", "later.json"]);
  assert.deepEqual([receipt.cells.say.outputs.out, receipt.cells.again.outputs.out], ["first", "second"]);
  assert.equal(box.ok(["verify", box.write("resumed.json", receipt), "twice.json"]).ok, true);
});

test("resume refuses an edited checkpoint before any live call", (t) => {
  const box = sandbox(t);
  const receipt = suspend(box);
  receipt.cells.say.outputs.out = "edited";
  const resume = (checkpoint) => [
    "resume",
    box.write("edited.json", checkpoint),
    "twice.json",
    "--executor-cmd",
    ">called",
  ];
  box.fails(resume(receipt), "DIGEST_MISMATCH");
  box.fails(resume(sealed(receipt)), "VERIFY_FAILED");
  assert.equal(box.exists("called"), false);
});

test("check, explain and digest describe a manifest without running it", (t) => {
  const box = sandbox(t);
  writeAsk(box);
  const named = { key: "organism:ask", digest: ASK_DIGEST };
  const text = { type: "text" };
  assert.deepEqual(box.ok(["digest", "ask.json"]), { digest: ASK_DIGEST });
  assert.deepEqual(box.ok(["check", "ask.json"]), {
    ...named,
    ok: true,
    cells: [
      { id: "in", kind: "input" },
      { id: "say", kind: "agent" },
    ],
    edges: 1,
  });
  assert.deepEqual(box.ok(["explain", "ask.json"]), {
    ...named,
    cells: {
      in: { kind: "input", inputs: {}, outputs: { q: text } },
      say: { kind: "agent", inputs: { q: text }, outputs: { out: text } },
    },
    edges: [{ from: "in.q", to: "say.q" }],
  });
  assert.equal(box.exists(".algal"), false);
});

test("inspect summarises a receipt", (t) => {
  const box = sandbox(t);
  const receipt = box.ok(writeAsk(box));
  assert.deepEqual(box.ok(["inspect", box.write("receipt.json", receipt)]), {
    contract: "algal.run.v1",
    manifestKey: "organism:ask",
    outcome: "complete",
    work: { agentCalls: 1, steps: 2, units: 734 },
    cells: {
      in: { status: "committed", work: 100 },
      say: { status: "committed", work: 634, effectDigest: receipt.effects[0].requestDigest },
    },
    effects: 1,
    failure: null,
    digest: ASK_RECEIPT,
  });
});

test("diff lists where two runs part", (t) => {
  const box = sandbox(t);
  const command = writeAsk(box);
  box.write("a.json", box.ok(command));
  box.write("responses.json", { say: "no" });
  box.write("b.json", box.ok(command));
  assert.deepEqual(box.ok(["diff", "a.json", "a.json"]), {
    same: true,
    a: ASK_RECEIPT,
    b: ASK_RECEIPT,
    mismatches: [],
  });
  const { same, mismatches } = box.run(["diff", "a.json", "b.json"]).expect(1).json;
  assert.deepEqual([same, mismatches], [false, ["cell say: outputs differ", "effect 0: output differs"]]);
});

test("suite fails when one example does not complete, and reports each", (t) => {
  const box = sandbox(t);
  for (const id of ["answered", "unanswered"]) {
    box.write(`mine/${id}.algal.json`, askOrganism());
    box.write(`mine/${id}.args.json`, { in: { q: "hi" } });
  }
  box.write("mine/answered.responses.json", { say: "yo" });
  const { ok, results } = box.run(["suite", "--examples", "mine"]).expect(1).json;
  assert.equal(ok, false);
  assert.deepEqual(results[0], {
    example: "answered",
    outcome: "complete",
    verifyOk: true,
    receiptDigest: ASK_RECEIPT,
  });
  assert.deepEqual([results[1].example, results[1].outcome], ["unanswered", "failed"]);
});

test("doctor and --version agree", (t) => {
  const box = sandbox(t);
  const { runtime, version } = box.ok(["doctor"]);
  assert.equal(runtime, "algal");
  assert.match(version, /^\d+\.\d+\.\d+/);
  assert.ok(box.run(["--version"]).expect(0).stdout.includes(version));
});

test("--help lists every command, and each has help with an example", (t) => {
  const box = sandbox(t);
  const overview = box.run(["--help"]).expect(0).stdout;
  for (const file of globSync(join(root, "cli/commands/*.c"))) {
    const name = basename(file, ".c").replaceAll("_", "-");
    assert.match(overview, new RegExp(`^\\s+${name}\\b`, "m"));
    assert.match(box.run([name, "--help"]).expect(0).stdout, new RegExp(`Examples?:?\\s[^]*algal ${name}\\b`, "i"));
  }
});

test("an input with no argument is pointed out, even when the output is for a program", (t) => {
  const box = sandbox(t);
  writeAsk(box);
  box.write("args.json", {});
  for (const command of [RUN_ASK, ["process", "create", "p", "ask.json", "--args", "args.json"]])
    assert.match(box.run(command).expect(0).stderr, /no argument for \{"in":\{"q"/);
});

test("a document of the wrong kind is named for what it is", (t) => {
  const box = sandbox(t);
  box.write("receipt.json", box.ok(writeAsk(box)));
  assert.match(box.fails(["call", "ask.json"]).message, /an algal.organism.v1 document, not an algal.bundle.v1/);
  assert.match(box.fails(["check", "receipt.json"]).message, /an algal.run.v1 document, not an algal.organism.v1/);
});

test("an answer too deep for a receipt ends a plain run, and fails the cell of a process", (t) => {
  const box = sandbox(t);
  const run = writeAsk(box, { output: { kind: "json", schema: { type: "array" } } });
  for (const depth of [61, 62]) {
    box.write("responses.json", `{"say":[${"[".repeat(depth)}0${"]".repeat(depth)}]}`);
    box.fails(run, "BUDGET_EXHAUSTED");
    box.ok(["process", "create", `p${depth}`, "ask.json", "--args", "args.json"]);
    const tick = box.run(["process", "tick", `p${depth}`, "--responses", "responses.json"]).expect(1);
    assert.equal(tick.json.process.status, "failed");
  }
});

test("a private file that is written again stays private", (t) => {
  const box = sandbox(t);
  box.write("receipt.json", box.ok(writeAsk(box)));
  const page = box.write("page.html", "", { mode: 0o600 });
  box.run(["report", "receipt.json", "--out", page]).expect(0);
  assert.match(box.read(page), /^<!doctype/);
  assert.equal(statSync(page).mode & 0o777, 0o600);
});

test("--write keeps the receipt even when nobody reads the output", async (t) => {
  const box = sandbox(t);
  writeAsk(box);
  const child = box.start(["run", "ask.json", "--args", "-", "--responses", "responses.json", "--write"]);
  child.stdout.on("close", () => child.stdin.end(box.read("args.json"))).destroy();
  assert.equal((await child.done).expect(2).error.code, "IO_FAILED");
  assert.equal(box.ok(["verify", ASK_RECEIPT]).ok, true);
});
