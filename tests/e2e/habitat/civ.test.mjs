import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { test } from "node:test";
import { modelServer } from "../../support/model.mjs";
import { assertValid } from "../../support/schema.mjs";
import { habitat } from "./support.mjs";

const GOALS = ["--goals", "goals.json"];

test("epochs follow each other, and a member stays while nothing beats it", (t) => {
  const box = habitat(t);
  const [first, second] = [box.ok(["civ"]), box.ok(["civ"])];
  const { members, previous, reports } = assertValid("population", second.population);
  assert.deepEqual(Object.keys(members), ["double", "greet", "invert", "shout"]);
  assert.deepEqual([previous, members], [first.head, first.population.members]);
  assert.equal(reports[0].rejected[0].reason, "duplicate");
  assertValid("population#/$defs/promotion", box.ok(["store", "get", members.greet.evidence]));
  assert.deepEqual(box.ok(["civ-verify"]), { ok: true, population: second.head, members: 4 });
  assert.equal(box.ok(["civ-verify", box.write("first.json", first)]).population, first.head);
  box.fails(["civ", ...GOALS], "RECEIPT_MISMATCH");
  rmSync(box.path(".algal/values", `${members.shout.bundle.slice(7)}.json`));
  box.fails(["civ-verify"], "STORE_MISS");
});

test("any legal split of the cases works, and the holdout can refuse a winner", (t) => {
  const box = habitat(t);
  const file = assertValid("goals", box.readJson("goals.json"));
  const { cases } = file.goals[0];
  cases[3].split = "validation";
  cases[4].expected = "something else";
  box.write("goals.json", file);
  const { members, reports } = box.run(["civ", ...GOALS]).expect(1).json.population;
  assert.deepEqual([members, reports[0].candidates[0].validationPassed, reports[0].holdout[0].passed], [{}, 2, false]);
});

test("a live designer sees only train cases, and a bad plan is rejected", async (t) => {
  const box = habitat(t);
  const model = await modelServer(t, [
    { value: ["fn:nothing.v1"] },
    { value: box.readJson("goals.json").goals[0].scripted },
  ]);
  const epoch = () => box.runAsync(["civ", ...GOALS, "--live", ...model.flags]);
  assert.ok((await epoch()).expect(1).json.population.reports[0].rejected[0].error.message);
  assert.equal((await epoch()).expect(0).json.verification.members, 1);
  assert.match(JSON.stringify(model.requests), /disk full/);
  assert.doesNotMatch(JSON.stringify(model.requests), /queue stuck|low memory|clock skew/i);
  box.fails(["civ", ...GOALS, "--live", "--executor-cmd", "true"], "MANIFEST_INVALID");
  assert.match(box.fails(["civ", ...GOALS, ...model.flags]).message, /--live/);
});
