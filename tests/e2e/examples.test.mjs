import assert from "node:assert/strict";
import { existsSync, globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { root, sandbox } from "../support/algal.mjs";
import { assertValid } from "../support/schema.mjs";

const folder = join(root, "examples");
const ids = globSync("*.algal{,.json}", { cwd: folder }).map((file) => file.split(".")[0]);
const path = (id, part) => join(folder, `${id}.${part}.json`);
const read = (file) => JSON.parse(readFileSync(file, "utf8"));
const isSource = (id) => !existsSync(path(id, "algal"));
const organism = (id) => (isSource(id) ? join(folder, `${id}.algal`) : path(id, "algal"));
const manifestOf = (box, id) => (isSource(id) ? box.ok(["compile", organism(id)]) : read(organism(id)));
const partsOf = (id) => ["args", "responses", "tools"].filter((part) => existsSync(path(id, part)));

function run(box, id, overrides) {
  const files = { ...Object.fromEntries(partsOf(id).map((part) => [part, path(id, part)])), ...overrides };
  const flags = Object.entries(files).flatMap(([part, file]) => [`--${part}`, file]);
  return box.ok(["run", organism(id), ...flags]);
}

/** The interface outputs of a run. */
function answer(box, id, receipt) {
  const outputs = Object.entries(manifestOf(box, id).interface.outputs);
  return Object.fromEntries(outputs.map(([name, { cell, port }]) => [name, receipt.cells[cell].outputs[port]]));
}

test("suite runs and verifies every example", (t) => {
  const box = sandbox(t);
  const report = box.ok(["suite", "--dir", box.path("store")], { cwd: root });
  assert.equal(report.ok, true);
  assert.deepEqual(report.results.map((result) => result.example).sort(), ids.toSorted());
  for (const result of report.results) assert.deepEqual([result.outcome, result.verifyOk], ["complete", true]);
});

test("the examples and their receipts fit the schemas, and together commit every kind of cell", (t) => {
  const box = sandbox(t);
  const kinds = new Set();
  for (const id of ids) {
    const manifest = assertValid("manifest", manifestOf(box, id));
    for (const part of partsOf(id)) assertValid(part, read(path(id, part)));
    const receipt = assertValid("receipt", run(box, id));
    for (const cell of manifest.cells) if (receipt.cells[cell.id].status === "committed") kinds.add(cell.kind);
  }
  assert.deepEqual(kinds, new Set(read(join(root, "schemas/manifest.schema.json")).$defs.cell.properties.kind.enum));
});

test("the examples do the jobs that they describe", (t) => {
  const box = sandbox(t);
  const outputs = (id, overrides) => answer(box, id, run(box, id, overrides));
  assert.match(outputs("triage").reply, /^Sorry about the empty exports/);
  assert.match(outputs("support-desk").result, /^Released: Yes/);
  assert.equal(outputs("approval", { responses: box.write("deny.json", { ask: "deny" }) }).result, "Held back.");
  assert.equal(run(box, "refine").cells.result.rounds, 2);
  assert.deepEqual(outputs("review-panel").result.reviews[1], { concern: "security", needs_work: true });
  assert.deepEqual([outputs("counter").total, outputs("counter").total], [1, 2]);
  assert.deepEqual(outputs("breed").result, { out: 42 });
  assert.equal(box.ok(["store", "get", outputs("archive").ref]).minutes, 42);
  assert.equal(run(box, "ask-notes").cells.search.outputs.out.hits[0].source, "notes/retention.md");
  assert.match(outputs("order-status").reply, /out for delivery/);
  assert.match(outputs("order-status", { args: box.write("lost.json", { in: { order: "?" } }) }).reply, /^Sorry/);
});
