// Every vector of kernel.jsonl and workloads.jsonl through the command line: the same bytes, and a receipt that verifies.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { sandbox } from "../support/algal.mjs";
import { canonical, sealed } from "../support/canonical.mjs";
import { readVectors, writeHost, writeOrganism } from "../support/vectors.mjs";

const LOAD = ["--modules", "modules", "--tools", "tools.json", "--dir", "store"];

function assertReceipt(result, { receipt, receiptText, digest }) {
  const actual = result.json;
  // The first comparison says where a receipt differs; the second is the binding one.
  if (receipt) assert.deepEqual(actual, receipt);
  assert.equal(result.stdout, `${receiptText ?? canonical({ ...sealed(actual), digest })}\n`);
  assert.equal(sealed(actual).digest, actual.digest);
  result.expect(actual.outcome === "complete" ? 0 : 1);
}

async function checkStage(box, command, stage) {
  writeHost(box, stage);
  const result = await box.runAsync([...command, "--responses", "responses.json", ...LOAD]);
  if (stage.expect.rejected) {
    assert.deepEqual([result.expect(2).error.code, result.stdout], [stage.expect.rejected, ""]);
    return;
  }
  assertReceipt(result, stage.expect);
  box.write("receipt.json", result.bytes);
  (await box.runAsync(["verify", "receipt.json", "manifest.json", ...LOAD])).expect(0);
}

for (const file of ["kernel.jsonl", "workloads.jsonl"]) {
  describe(file, { concurrency: 3 }, () => {
    for (const vector of readVectors(file)) {
      test(vector.name, async (t) => {
        const box = sandbox(t);
        writeOrganism(box, vector);
        await checkStage(box, ["run", "manifest.json", "--args", "args.json"], vector.first);
        if (vector.resume) await checkStage(box, ["resume", "receipt.json", "manifest.json"], vector.resume);
      });
    }
  });
}
