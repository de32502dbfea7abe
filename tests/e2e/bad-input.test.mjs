// Bad input gets one clear error that says where, and changes nothing.
import assert from "node:assert/strict";
import { chmodSync } from "node:fs";
import { test } from "node:test";
import { sandbox } from "../support/algal.mjs";
import { digest } from "../support/canonical.mjs";
import { askOrganism, edge, organism, writeAsk } from "../support/organisms.mjs";
import { assertValid } from "../support/schema.mjs";
import { isRunning, waitUntil } from "../support/wait.mjs";

function assertRefused(box, args, code, ...mentions) {
  const result = box.run(args).expect(2);
  assert.equal(result.stdout, "");
  const { error } = assertValid("error", JSON.parse(result.stderr));
  assert.equal(error.code, code, error.message);
  for (const mention of mentions) assert.match(error.message, mention);
  assert.equal(box.exists(".algal"), false);
}

const MALFORMED = {
  "a trailing comma": '{\n"a": 1,\n"b": 2,}',
  "a comment": '{\n"a": 1\n// why\n}',
  "a missing comma": '{\n"a": 1\n"b": 2}',
  "single quotes": "{\n\n'a': 1}",
  "a leading zero": "[\n1,\n01]",
  "a lone surrogate": '[\n1,\n"\\ud800"]',
  "a number too large for a double": "[\n1,\n1e999]",
  "text after the value": "{}\n\n{}",
  "Latin-1 text": Buffer.from('[\n1,\n"café"]', "latin1"),
};

for (const [fault, text] of Object.entries(MALFORMED)) {
  test(`JSON with ${fault} is refused with its file and line`, (t) => {
    const box = sandbox(t);
    box.write("bad.json", text);
    assertRefused(box, ["store", "put", "bad.json"], "PARSE_FAILED", /bad\.json/, /:3:\d|line 3\b/);
  });
}

test("whichever file of a run is cut short, empty or missing is the one named", (t) => {
  const box = sandbox(t);
  const command = [...writeAsk(box), "--tools", "tools.json", "--write"];
  box.write("tools.json", {});
  box.write("cut.json", '{"in": {"q": "h');
  box.write("empty.json", "");
  for (const index of [1, 3, 5, 7]) {
    assertRefused(box, command.with(index, "cut.json"), "PARSE_FAILED", /cut\.json/);
    assertRefused(box, command.with(index, "empty.json"), "PARSE_FAILED", /empty\.json/);
    assertRefused(box, command.with(index, "absent.json"), "IO_FAILED", /absent\.json/);
  }
});

test("a BOM, CRLF and $schema change no digest", (t) => {
  const box = sandbox(t);
  const command = writeAsk(box);
  const clean = box.ok(command);
  box.write("ask.json", { $schema: "manifest.schema.json", ...askOrganism() });
  for (const file of ["ask.json", "args.json", "responses.json"])
    box.write(file, `\ufeff${JSON.stringify(box.readJson(file), null, 2).replaceAll("\n", "\r\n")}\r\n`);
  assert.deepEqual(box.ok(command), clean);
});

test("JSON that is nested too deeply is refused, however deep", (t) => {
  const box = sandbox(t);
  const nested = (depth) => ["store", "put", box.write("deep.json", "[".repeat(depth) + "]".repeat(depth))];
  assertRefused(box, nested(66), "BUDGET_EXHAUSTED", /deep\.json/, /depth/);
  assertRefused(box, nested(100_000), "PARSE_FAILED", /deep\.json/, /dep|deep|nest/);
  assert.equal(box.ok(nested(65)).bytes, 130);
});

test("a cycle is refused, with a cell that is on it", (t) => {
  const box = sandbox(t);
  const cells = ["ping", "pong"].map((id) => ({ id, kind: "fn", fn: "echo.v1" }));
  box.write("loop.json", organism("loop", cells, [edge("ping.value", "pong.value"), edge("pong.value", "ping.value")]));
  assertRefused(box, ["run", "loop.json", "--write"], "GRAPH_CYCLE", /loop\.json/, /p[io]ng/);
});

test("an unknown key is refused, with the cell that has it", (t) => {
  const box = sandbox(t);
  assertRefused(
    box,
    [...writeAsk(box, { promt: "" }), "--write"],
    "PARSE_FAILED",
    /ask\.json/,
    /promt/,
    /say|cells\[1\]/,
  );
});

test("an edge to a port that does not exist is refused, with the edge", (t) => {
  const box = sandbox(t);
  box.write("typo.json", { ...askOrganism(), edges: [edge("in.q", "say.query")] });
  assertRefused(box, ["check", "typo.json"], "MANIFEST_INVALID", /typo\.json/, /say\.query|edges\[0\]/);
});

test("oversized files are refused", (t) => {
  const box = sandbox(t);
  const command = writeAsk(box);
  box.write("value.json", JSON.stringify("x".repeat(262_143)));
  box.write("huge.json", { in: { q: "x".repeat(2 ** 20) } });
  assertRefused(box, ["store", "put", "value.json"], "BUDGET_EXHAUSTED", /value\.json/);
  assertRefused(box, command.with(3, "huge.json"), "BUDGET_EXHAUSTED", /huge\.json/);
  assertRefused(box, ["check", "/dev/zero"], "BUDGET_EXHAUSTED", /\/dev\/zero/);
});

test("a value too large for a port fails its cell", (t) => {
  const box = sandbox(t);
  const command = writeAsk(box);
  box.write("args.json", { in: { q: "x".repeat(262_143) } });
  assert.deepEqual(box.run(command).expect(1).json.failure, {
    code: "BUDGET_EXHAUSTED",
    message: "port value bytes",
    path: "in",
  });
});

test("bad usage names the word at fault, or shows the right form", (t) => {
  const box = sandbox(t);
  const mistakes = {
    rnu: ["rnu"],
    "--wirte": ["run", "a.json", "--wirte"],
    MANIFEST: ["run"],
    "algal digest MANIFEST": ["digest", "a.json", "extra"],
  };
  for (const [word, args] of Object.entries(mistakes)) assert.match(box.run(args).expect(2).stderr, new RegExp(word));
});

test("a slot name cannot be a path", (t) => {
  const box = sandbox(t);
  assertRefused(box, ["slot", "set", "../outside", box.write("one.json", "1")], "PARSE_FAILED");
});

function tamper(box, folder, name, from, to) {
  const file = box.path(".algal", folder, `${name.slice("sha256:".length)}.json`);
  chmodSync(file, 0o600);
  box.write(file, box.read(file).replace(from, to));
}

test("a store object that was tampered with is never served", (t) => {
  const box = sandbox(t);
  const receipt = box.ok([...writeAsk(box), "--write"]);
  const { ref } = box.ok(["store", "put", "args.json"]);
  const assertCaught = (args, name) =>
    assert.match(box.fails(args, "DIGEST_MISMATCH").message, new RegExp(name.slice(7, 19)));

  tamper(box, "values", ref, "hi", "ho");
  assertCaught(["store", "get", ref], ref);
  tamper(box, "manifests", receipt.manifestDigest, "Reply", "Relax");
  assertCaught(["manifest", receipt.manifestDigest], receipt.manifestDigest);
  assertCaught(["verify", digest(receipt)], receipt.manifestDigest);
  tamper(box, "runs", digest(receipt), "yo", "no");
  assertCaught(["inspect", digest(receipt)], digest(receipt));
  assert.deepEqual(Object.keys(box.ok(["runs"]).runs[0]), ["digest", "error"]);
});

/** Runs `shell` as the executor of one cell, which must fail in a receipt that verifies. Returns the failure. */
function failureOf(box, shell, cell) {
  writeAsk(box, cell);
  const receipt = box.run(["run", "ask.json", "--args", "args.json", "--executor-cmd", shell]).expect(1).json;
  assert.equal(box.ok(["verify", box.write("receipt.json", receipt), "ask.json"]).ok, true);
  return receipt.failure;
}

test("a command that hangs is stopped at its deadline, with all that it started", async (t) => {
  const box = sandbox(t);
  const failure = failureOf(box, "trap '' TERM; setsid sleep 600 & echo $! >pid; wait", {
    budget: { maxEffectMs: 1500 },
  });
  assert.equal(failure.code, "BUDGET_EXHAUSTED");
  assert.match(failure.message, /timed out/);
  await waitUntil(() => !isRunning(Number(box.read("pid"))), "the command's child to end");
});

for (const [stream, shell] of Object.entries({ output: "yes", error: "yes >&2" })) {
  test(`a command that floods its standard ${stream} is stopped`, (t) => {
    assert.deepEqual(failureOf(sandbox(t), shell), {
      code: "BUDGET_EXHAUSTED",
      message: "process stream bytes",
      path: "say",
    });
  });
}

test("a command that crashes, fails or prints no JSON fails its cell", (t) => {
  const box = sandbox(t);
  assert.match(failureOf(box, "cat >/dev/null; kill -KILL $$").message, /terminated by a signal/);
  assert.equal(failureOf(box, "cat >/dev/null; exit 3").code, "EFFECT_FAILED");
  assert.equal(failureOf(box, "cat >/dev/null; echo hello").code, "EFFECT_UNPARSEABLE");
});
