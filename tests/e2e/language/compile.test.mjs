// The core of the language, whose manifests are the same on every ALGAL compiler.
import assert from "node:assert/strict";
import { linkSync } from "node:fs";
import { test } from "node:test";
import { sandbox } from "../../support/algal.mjs";
import { digest } from "../../support/canonical.mjs";
import { seeded } from "../../support/random.mjs";
import { assertValid } from "../../support/schema.mjs";
import { gloss, program, resultOf, run, writeStudy } from "./programs.mjs";

const GLOSS = "sha256:4ac54aa8331b7f123ef59ebd32f8486a60584a2b1b6e0c9e5ec9971f8285ed2d";
const STUDY = "sha256:6e2abb7a2b3efd747f9c334909aef778269ed57e81917ec413a7af2a02b3122d";

const compile = (box, text) => box.ok(["compile", box.write("main.algal", text)]);

test("known programs have their known digests, and run", (t) => {
  const box = sandbox(t);
  const scripted = writeStudy(box);
  assert.equal(digest(box.ok(["compile", "gloss.algal"])), GLOSS);
  const checked = box.ok(["check", "main.algal"]);
  assert.equal(checked.digest, STUDY);
  assert.deepEqual(checked.source, { entry: "main.algal", files: 2, maxAgentCalls: 3, requiredDepth: 1 });
  const receipt = run(box, scripted);
  assert.deepEqual(resultOf(receipt), { sure: true, notes: ["first", "second"] });
  assert.equal(receipt.cells["branch-1-arm-1-each/i1/result"].outputs.out, "second");
});

test("a byte order mark, CRLF, comments, wide spaces and a pipe change no digest", (t) => {
  const box = sandbox(t);
  const saved = `\uFEFF/* é */\u00A0// note\r\n${gloss.replaceAll("\n", "\r\n").replace("word\r", "word;\r")}`;
  assert.equal(digest(compile(box, saved)), GLOSS);
  assert.equal(box.ok(["digest", "-"], { input: saved }).digest, GLOSS);
});

test("pure forms lower to exactly these expressions", (t) => {
  const box = sandbox(t);
  const [a, b] = [
    ["get", "value-1"],
    ["get", "value-2"],
  ];
  const cases = {
    "-5 + 2 * 3 - 1": ["sub", ["add", ["neg", 5], ["mul", 2, 3]], 1],
    "!y || x && y": ["or", ["not", a], ["and", b, a]],
    "x.p.q >= y % 2 == true": ["eq", ["gte", [...a, "p", "q"], ["mod", b, 2]], true],
    '{ z: y, "in": [x, null] }': { z: a, in: ["list", b, null] },
    '["a" + "b", { k: 1 }.k]': [
      "list",
      ["sconcat", "a", "b"],
      ["let", "_source_value", { k: 1 }, ["get", "_source_value", "k"]],
    ],
    "if x { 1 } else { (y) }": ["if", a, 1, b],
  };
  for (const [source, expected] of Object.entries(cases))
    assert.deepEqual(
      compile(box, program(`return ${source}`, { parameters: "x: json, y: json" })).cells[1].expr.program,
      expected,
      source,
    );

  const body = `let d = decide "Which?" using 1 as choice { a: "", b: "", c: "" }
    return match d.value { c => 1, a => 2, b => 3 }`;
  const among = (...labels) => ["contains", ["quote", labels], ["get", "_source_match"]];
  const tree = ["if", among("c", "a"), ["if", among("c"), 1, 2], 3];
  assert.deepEqual(compile(box, program(body)).cells.at(-1).expr.program, [
    "let",
    "_source_match",
    [...a, "value"],
    tree,
  ]);
});

test("a call with no arguments runs only in its arm, through the standard wrapper", (t) => {
  const box = sandbox(t);
  const child = box.ok([
    "compile",
    box.write("hello.algal", program('return generate "Greet." using {}', { result: "text" })),
  ]);
  const options = { parameters: "go: json", result: "text", before: 'import hello from "./hello.algal"\n' };
  const manifest = compile(box, program('return if go { call hello using {} } else { "quiet" }', options));
  const wrapper = {
    contract: "algal.organism.v1",
    key: "organism:source-call-trigger",
    name: "Guarded parameterless call",
    budgets: { ...child.budgets, maxAgentCalls: 1, maxDepth: 1 },
    cells: [
      { id: "input", kind: "input", outputs: { trigger: { type: "json" } } },
      { id: "call", kind: "organism", manifest: digest(child) },
    ],
    edges: [],
    interface: {
      inputs: { trigger: { cell: "input", port: "trigger" } },
      outputs: { result: { cell: "call", port: "result" } },
    },
  };
  assert.equal(manifest.cells.find(({ id }) => id === "branch-1-arm-1").manifest, digest(wrapper));
  assert.equal(box.ok(["check", "main.algal"]).source.requiredDepth, 2);
  assert.equal(resultOf(run(box, { input: { go: true }, responses: { result: "hi" } })), "hi");
  assert.equal(resultOf(run(box, { input: { go: false } })), "quiet");
});

test("random programs give what JavaScript gives, and make only the calls of the arms taken", (t) => {
  const box = sandbox(t);
  const random = seeded(9);
  // Each gives [source, value, agent calls].
  function number(depth) {
    const literal = random.int(0, 9);
    if (depth === 0)
      return random.pick([
        [`${literal}`, literal],
        ["n", 7],
        ["r.k", 2.5],
      ]);
    const [[left, a], [right, b]] = [number(depth - 1), number(depth - 1)];
    return random.pick([
      [`(${left} + ${right})`, a + b],
      [`(${left} - ${right})`, a - b],
      [`${left} * -(${right})`, a * -b],
    ]);
  }
  function step(depth) {
    const word = `w${random.int(0, 99)}`;
    if (depth === 0)
      return random.chance(0.5) ? [`"${word}"`, word, 0] : [`call echo using { word: "${word}" }`, `${word}!`, 1];
    const [[left, a], [right, b], yes, no] = [number(2), number(1), step(depth - 1), step(random.int(0, depth - 1))];
    return [`if ${left} < ${right} { ${yes[0]} } else { ${no[0]} }`, ...(a < b ? yes : no).slice(1)];
  }
  box.write(
    "echo.algal",
    program('let mark = generate "Mark." using word\n return word + mark', {
      parameters: "word: text",
      result: "text",
    }),
  );
  for (let round = 0; round < 30; round++) {
    const [source, value, calls] = step(3);
    box.write(
      "main.algal",
      program(`return ${source}`, {
        parameters: "n: json, r: json",
        result: "text",
        calls: 1,
        before: 'import echo from "./echo.algal"\n',
      }),
    );
    const receipt = run(box, { input: { n: 7, r: { k: 2.5 } }, responses: { "b1-mark": "!" } });
    assert.deepEqual([resultOf(receipt), receipt.work.agentCalls], [value, calls], source);
  }
});

test("compile writes a manifest, a source map and a bundle that runs with no source", (t) => {
  const box = sandbox(t);
  const scripted = writeStudy(box);
  box.run(["compile", "main.algal", "--out", "m.json", "--source-map", "map.json", "--bundle-out", "b.json"]).expect(0);
  const map = assertValid("source-map", box.readJson("map.json"));
  assert.equal(map.manifestDigest, digest(assertValid("manifest", box.readJson("m.json"))));
  const text = box.read("main.algal");
  const written = map.cells.map(({ role, span, annotation }) => [
    role,
    annotation.title,
    text.slice(span.start.offset, span.end.offset),
  ]);
  assert.deepEqual(written[0], ["input", "parameters", "program study(page_text: text, words"]);
  assert.deepEqual(written[4], ["call-argument", "notes · hard · word", "words"]);
  assert.deepEqual(Object.keys(box.readJson("b.json").manifests).sort(), [GLOSS, STUDY]);

  const expected = run(box, scripted);
  assert.equal(box.exists(".algal"), false);
  box.ok(["unpack", "b.json"]);
  assert.deepEqual(box.ok(["run", "m.json", "--args", "args.json", "--responses", "responses.json"]), expected);
});

test("an output never overwrites an input or another output", (t) => {
  const box = sandbox(t);
  writeStudy(box);
  linkSync(box.path("gloss.algal"), box.path("alias"));
  for (const flags of [
    ["--out", "main.algal"],
    ["--source-map", "alias"],
    ["--out", "new/x", "--bundle-out", "new/../new/x"],
  ])
    assert.match(box.fails(["compile", "main.algal", ...flags], "PARSE_FAILED").message, /would overwrite/);
  box.fails(["diagram", "main.algal", "--out", "./gloss.algal"], "PARSE_FAILED");
  assert.equal(box.read("gloss.algal"), gloss);
});

test("every command that takes a manifest takes source", (t) => {
  const box = sandbox(t);
  const receipt = box.write("receipt.json", run(box, { ...writeStudy(box), flags: ["--write"] }));
  assert.equal(box.ok(["verify", receipt]).ok, true);
  assert.equal(box.ok(["verify", receipt, "main.algal", "--dir", "empty"]).ok, true);
  for (const command of ["explain", "tool-def", "digest"]) box.ok([command, "main.algal"]);
  assert.equal(box.ok(["pack", "main.algal"]).root, STUDY);
  box.ok(["process", "create", "p", "main.algal", "--args", "args.json", "--dir", "other"]);
  assert.equal(
    box.ok(["process", "tick", "p", "--responses", "responses.json", "--dir", "other"]).process.status,
    "complete",
  );
});

test("new writes a program that runs, and overwrites nothing", (t) => {
  const box = sandbox(t);
  const files = box.ok(["new", "organisms/my-helper"]);
  const receipt = box.ok(["run", files.program, "--args", files.args, "--responses", files.responses]);
  assert.equal(receipt.manifestKey, "organism:my-helper");
  assert.match(resultOf(receipt), /^A commit's hash/);

  box.write("mine.responses.json", "precious");
  box.fails(["new", "mine"], "IO_FAILED");
  assert.deepEqual([box.exists("mine.algal"), box.read("mine.responses.json")], [false, "precious"]);
  for (const name of ["Upper", "match", "two words", "9", "a".repeat(41), "folder/"])
    box.fails(["new", name], "PARSE_FAILED");
});
