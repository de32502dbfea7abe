import assert from "node:assert/strict";
import { cpSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { root, sandbox } from "../../support/algal.mjs";
import { digest } from "../../support/canonical.mjs";
import { edge, organism } from "../../support/organisms.mjs";
import { seeded } from "../../support/random.mjs";
import { assertValid } from "../../support/schema.mjs";

const literal = (relation, ...terms) => ({ relation, terms });
const [a, b, c, f] = ["a", "b", "c", "f"].map((name) => ({ var: name }));
const snapshotOf = (tuples) => ({
  contract: "algal.memory.v1",
  facts: tuples.map((tuple) => ({ relation: "calls", tuple, sources: [digest("note")] })),
});
const SNAPSHOT = snapshotOf([
  ["main", "load"],
  ["load", "read"],
]);
const STEP = { id: "step", head: literal("calls", a, c), body: [literal("calls", a, b), literal("calls", b, c)] };
const PROGRAM = { contract: "algal.query.v1", rules: [STEP], query: literal("calls", "main", f) };
const files = (box, snapshot, program) => [box.write("snapshot.json", snapshot), box.write("program.json", program)];

function examples(t) {
  const box = sandbox(t);
  cpSync(join(root, "examples/memory"), box.dir, { recursive: true });
  return box;
}

test("a result has its exact proofs, work and digest, from the command and from a cell", (t) => {
  const box = sandbox(t);
  const inputs = files(box, assertValid("memory", SNAPSHOT), assertValid("query", PROGRAM));
  const result = assertValid("query-result", box.ok(["memory", "query", ...inputs]));
  assert.deepEqual(
    result.rows.map(({ proof }) => proof.slice(7, 15)),
    ["a6658699", "8d40b599"],
  );
  assert.deepEqual([result.work, digest(result).slice(7, 15)], [17, "f4908208"]);
  box.ok(["memory", "verify", ...inputs, box.write("result.json", result)]);
  box.run(["memory", "verify", ...inputs, box.write("result.json", { ...result, work: 16 })]).expect(1);
  assert.equal(box.exists(".algal"), false);

  const cells = [
    { id: "in", kind: "input", outputs: { snapshot: "json", program: "json" } },
    { id: "ask", kind: "fn", fn: "memory.query.v1" },
  ];
  const manifest = organism("ask", cells, [edge("in.snapshot", "ask.snapshot"), edge("in.program", "ask.program")]);
  const args = box.write("args.json", { in: { snapshot: SNAPSHOT, program: PROGRAM } });
  assert.deepEqual(box.ok(["run", box.write("ask.json", manifest), "--args", args]).cells.ask.outputs, { result });
});

test("each limit admits exactly what is needed, and one less is an error", (t) => {
  const box = sandbox(t);
  const chain = snapshotOf([
    ["main", 1],
    [1, 2],
    [2, 3],
  ]);
  const query = (limits) => ["memory", "query", ...files(box, chain, { ...PROGRAM, limits })];
  const result = box.ok(query({}));
  const needed = { maxWork: result.work, maxRounds: 3, maxDerived: 3, maxBindings: 6, maxRows: 3 };
  for (const [name, limit] of Object.entries({ ...needed, maxOutputBytes: JSON.stringify(result).length })) {
    assert.deepEqual(box.ok(query({ [name]: limit })).rows, result.rows);
    assert.match(box.fails(query({ [name]: limit - 1 }), "BUDGET_EXHAUSTED").message, /^Datalog/);
  }
});

test("on random graphs the rows are the closure, and each proof rests on a path", (t) => {
  const box = sandbox(t);
  const random = seeded(10);
  for (let round = 0; round < 15; round++) {
    const snapshot = snapshotOf(random.array(random.int(0, 12), () => [random.int(0, 6), random.int(0, 6)]));
    const edges = new Map(snapshot.facts.map((fact) => [digest(fact), fact.tuple]));
    const closure = new Set([...edges.values()].map(String));
    for (const pair of closure)
      for (const [from, to] of edges.values()) if (pair.endsWith(`,${from}`)) closure.add(`${pair[0]},${to}`);
    const { rows, proofs } = box.ok([
      "memory",
      "query",
      ...files(box, snapshot, { ...PROGRAM, query: literal("calls", a, b) }),
    ]);
    const ends = (id) => {
      assert.equal(digest(proofs[id]), id);
      if (proofs[id].kind === "fact") return edges.get(proofs[id].fact);
      const [left, right] = proofs[id].premises.map(ends);
      assert.equal(left[1], right[0]);
      return [left[0], right[1]];
    };
    assert.deepEqual(
      rows.map(({ tuple }) => String(tuple)),
      [...closure].sort(),
    );
    for (const { tuple, proof } of rows) assert.deepEqual(ends(proof), tuple);
  }
});

test("a fault in a program is placed", (t) => {
  const box = sandbox(t);
  const fault = (changes) =>
    box.fails(["memory", "query", ...files(box, SNAPSHOT, { ...PROGRAM, ...changes })], "PARSE_FAILED").message;
  assert.match(
    fault({ rules: [{ ...STEP, head: literal("calls", a, f) }] }),
    /program\.json: rules\[0\]\.head\.terms\[1\]/,
  );
  assert.match(fault({ rules: [], query: literal("calls", a) }), /query\.terms.*arity 1 here and 2/);
  assert.match(fault({ limits: { maxWork: 250_001 } }), /limits\.maxWork/);
});

test("a named memory grows under many writers, and forgetting keeps the old snapshot", async (t) => {
  const box = examples(t);
  const remember = (tuple) => ["memory", "remember", "note.json", "calls", JSON.stringify(tuple), "--name", "code"];
  const tuples = [
    ["main", "load"],
    ["load", "read"],
    ["read", "open"],
    ["main", "exit"],
  ];
  for (const result of await Promise.all(tuples.map((tuple) => box.runAsync(remember(tuple))))) result.expect(0);
  const again = box.ok(remember(tuples[0]));
  assert.deepEqual([again.snapshot, again.source], [again.previous, digest(box.readJson("note.json"))]);
  const reached = (where) => box.ok(["memory", "query", where, "reaches.json"]).rows.map(({ tuple }) => tuple[1]);

  const forget = ["memory", "forget", "--name", "code"];
  const { previous } = box.ok([...forget, "calls", '["load","read"]']);
  assert.deepEqual(
    [reached("@code"), reached(previous)],
    [
      ["exit", "load"],
      ["exit", "load", "open", "read"],
    ],
  );
  box.run([...forget, "calls", '["load","read"]']).expect(1);
  box.fails(remember(["too", "many", "columns"]), "PARSE_FAILED");
  assert.equal(box.ok([...forget, "--source", "note.json"]).forgotten, 3);
});

test("a context view links old items, which can be had back", (t) => {
  const box = examples(t);
  const { items } = assertValid("context", box.readJson("context.json"));
  const compact = (bytes) => ["context", "compact", "context.json", "--max-bytes", bytes, "--keep-recent", "1"];
  const view = assertValid("context-view", box.ok(compact("300")));
  assert.deepEqual(view.elided, [{ id: "build-log", ref: digest(items[1]) }]);
  assert.deepEqual(box.ok(["store", "get", digest(items[1])]), items[1]);
  assert.deepEqual(box.ok(["context", "recall", "context.json", digest(items[1])]), items[1]);
  box.fails(["context", "recall", "context.json", digest("other")], "STORE_MISS");
  box.ok(["context", "verify", "context.json", box.write("view.json", view)]);
  box.run(["context", "verify", "context.json", box.write("view.json", { ...view, elided: [] })]).expect(1);
  box.fails(compact("128"), "BUDGET_EXHAUSTED");
});
