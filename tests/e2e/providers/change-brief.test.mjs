// The worked example of docs/providers.md.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { root, sandbox } from "../../support/algal.mjs";
import { modelServer } from "../../support/model.mjs";

const example = (part) => join(root, `examples/change-brief.${part}.json`);

test("the brief is drafted once, and after the approval it finishes with no model", async (t) => {
  const box = sandbox(t);
  const model = await modelServer(t, "Sessions end sooner.");
  box.ok(["process", "create", "brief", example("algal"), "--args", example("args")]);
  const waiting = await box.runAsync(["process", "tick", "brief", ...model.flags]);
  assert.equal(waiting.json.process.status, "suspended");
  assert.equal(model.requests.length, 1);
  model.close();

  box.ok(["process", "answer", "brief", "approve"]);
  const { process } = box.ok(["process", "tick", "brief"]);
  assert.equal(process.status, "complete");
  assert.equal(
    box.readJson(`.algal/runs/${process.receipt.slice(7)}.json`).cells.result.outputs.out,
    "Sessions end sooner.",
  );
  assert.equal(box.ok(["process", "verify", "brief"]).ok, true);
});
