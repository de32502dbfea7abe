// @tsan
import assert from "node:assert/strict";
import { globSync, rmSync } from "node:fs";
import { test } from "node:test";
import { sealed } from "../../support/canonical.mjs";
import { modelServer } from "../../support/model.mjs";
import { assertValid } from "../../support/schema.mjs";
import { waitUntil } from "../../support/wait.mjs";
import { foundryOf, habitat, questions } from "./support.mjs";

const promptOf = (body) => JSON.stringify(body.messages);
const SEARCH = ["foundry", "search", "search.json"];

test("a foundry promotes on validation, reports the holdout as it fell, and packs the winner", (t) => {
  const box = habitat(t);
  assertValid("foundry-config", box.readJson("foundry.json"));
  const report = assertValid("foundry", box.ok(["foundry", "foundry.json", "--out", "report.json"]));
  assert.deepEqual(box.readJson("report.json"), sealed(report));
  assert.equal(report.promoted, report.candidates[1].manifestDigest);
  assert.deepEqual(box.ok(["foundry", "inspect", "report.json"]).holdout, { passed: 1, total: 2 });
  const verdict = { ok: true, digest: report.digest, checkedReceipts: 10, mismatches: [] };
  assert.deepEqual(box.ok(["foundry", "verify", "report.json"]), verdict);
  const packed = box.ok(["foundry", "pack", "report.json", "--out", "bundles"]);
  assert.equal(assertValid("bundle", box.readJson(packed.bundle)).root, report.promoted);
  assert.match(box.run(["report", "report.json"]).expect(0).stdout, /Verified\..*organism:three-words/s);

  rmSync(box.path(".algal/runs", `${report.holdout.cases[0].receiptDigest.slice(7)}.json`));
  assert.match(box.run(["foundry", "verify", "report.json"]).expect(1).json.mismatches[0], /not in the store/);
  box.fails(["foundry", "pack", "report.json", "--out", "bundles"], "RECEIPT_MISMATCH");
});

test("a scorer replaces equality, in a search's generations too", (t) => {
  const box = habitat(t);
  const scored = (program) => ({ ...box.readJson("search.json"), scorer: { contract: "algal.expr.v1", program } });
  const run = [...SEARCH, "--responses", "breeder.responses.json", "--out", "report.json"];
  box.write("search.json", scored(["gt", ["get", "outputs", "out"], ["get", "expect", "out"]]));
  const report = assertValid("search", box.ok(run));
  assert.equal(report.result.promoted, report.generations[2].proposed[0]);
  assert.equal(box.ok(["foundry", "search-verify", "report.json"]).ok, true);
  assert.equal(box.ok(["foundry", "search-inspect", "report.json"]).generations[1].population, 2);
  assert.equal(box.ok(["foundry", "search-pack", "report.json", "--out", "b"]).search, report.digest);
  box.write("search.json", scored(1));
  box.fails(run, "SCORER_INVALID");
});

test("no generator and no losing candidate sees the holdout", async (t) => {
  const box = habitat(t);
  const plans = box.readJson("breeder.responses.json").plan;
  const breeder = await modelServer(
    t,
    plans.map((value) => ({ value })),
  );
  const search = (await box.runAsync([...SEARCH, ...breeder.flags])).expect(0).json;
  assert.equal(breeder.requests.length, 3);
  assert.match(promptOf(breeder.requests[1].body), new RegExp(search.generations[0].promoted));
  assert.doesNotMatch(JSON.stringify(breeder.requests), /\b(4021|8043)\b|holdout/);
  const receipts = globSync(box.path(".algal/runs/*.json")).map((file) => box.readJson(file));
  const shown = receipts.filter((receipt) => /\b4021\b/.test(JSON.stringify(receipt)));
  assert.deepEqual(
    shown.map((receipt) => receipt.manifestDigest),
    [search.result.promoted],
  );

  const model = await modelServer(t, (body) => (promptOf(body).includes("prompt-good") ? "yes" : "no"));
  (await box.runAsync(["foundry", foundryOf(box, ["bad", "good", "worse"], questions(4)), ...model.flags])).expect(0);
  const sawHoldout = model.requests.filter(({ body }) => promptOf(body).includes("question-holdout"));
  assert.deepEqual(sawHoldout, [model.requests.at(-1)]);
  assert.match(promptOf(sawHoldout[0].body), /prompt-good/);
});

test("--jobs runs cases at once, and gives the same report", async (t) => {
  const box = habitat(t);
  const config = foundryOf(box, ["a", "b"], questions(9));
  let atOnce = 4;
  const model = await modelServer(t, async (body) => {
    await waitUntil(() => model.requests.length >= atOnce);
    return /prompt-b|-[135]\b/.test(promptOf(body)) ? "yes" : "no";
  });
  const together = (await box.runAsync(["foundry", config, ...model.flags, "--jobs", "4"])).expect(0).json;
  atOnce = 1;
  assert.deepEqual((await box.runAsync(["foundry", config, ...model.flags])).expect(0).json, together);
  assert.deepEqual(together.candidates[0].usage, { tokensIn: 88, tokensOut: 56 });

  const queue = ["--responses", box.write("queue.json", { ask: Array.from({ length: 17 }, (_, i) => `answer ${i}`) })];
  assert.deepEqual(box.ok(["foundry", config, ...queue, "--jobs", "8"]), box.ok(["foundry", config, ...queue]));
});

test("hundreds of receipts are stored together, and all verify", (t) => {
  const box = habitat(t);
  const responses = box.write("responses.json", { ask: "yes" });
  box.ok(["foundry", foundryOf(box, ["a", "b"], questions(256)), "--responses", responses, "--out", "report.json"]);
  assert.equal(box.ok(["foundry", "verify", "report.json"]).checkedReceipts, 511);
  assert.deepEqual(globSync(box.path(".algal/runs/.tmp-*")), []);
});

for (const signal of ["SIGKILL", "SIGINT"]) {
  test(`after ${signal} a foundry goes on without paying again`, async (t) => {
    const box = habitat(t);
    const model = await modelServer(t, () => (model.requests.length === 6 ? undefined : "yes"));
    const command = ["foundry", foundryOf(box, ["a", "b"], questions(5)), ...model.flags];
    const first = box.start(command);
    await waitUntil(() => model.requests.length === 6);
    assert.match((await box.runAsync(command)).expect(2).error.message, /another process/);
    first.kill(signal);
    assert.notEqual((await first.done).status, 0);

    const resumed = (await box.runAsync(command)).expect(0).json;
    assert.equal(model.requests.length, 9 + 1);
    assert.deepEqual((await box.runAsync(command)).expect(0).json, resumed);
    assert.equal(model.requests.length, 10 + 9, "finished work is measured afresh");
  });
}

test("a fault in a config is placed, and found before any call", async (t) => {
  const box = habitat(t);
  const model = await modelServer(t, () => "yes");
  const cases = questions(3);
  const faults = [
    [{ cases: cases.with(2, { ...cases[2], expect: { b: 1 } }) }, /candidates\[0\]: case c2.*no output "b"/],
    [{ cases: cases.with(1, { ...cases[1], id: "c0" }) }, /cases\[1\]\.id.*twice/],
    [{ cases: cases.slice(0, 2) }, /cases.*holdout/],
    [{ candidates: ["a.json", "missing.json"] }, /candidates\[1\].*missing\.json/],
    [{ candidates: ["a.json", "a.json"] }, /candidates\[1\].*same program/],
    [{ scorer: { contract: "algal.expr.v1", program: ["get", "output"] } }, /scorer\.program/],
    [{ generator: { manifest: "a.json", args: { q: "?" }, output: "nope" } }, /generator\.output/],
    [{ search: {} }, /foundry search/],
  ];
  for (const [fault, place] of faults) {
    const result = await box.runAsync(["foundry", foundryOf(box, ["a"], cases, fault), ...model.flags]);
    assert.match(result.expect(2).error.message, place);
  }
  assert.equal(model.requests.length, 0);
  assert.equal(box.exists(".algal"), false);
});
