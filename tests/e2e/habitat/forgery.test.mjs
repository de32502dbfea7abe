// Every value of a report is changed in turn, with the digests made to fit, and the verifier must refuse each.
import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { test } from "node:test";
import { sealed } from "../../support/canonical.mjs";
import { forgeries, habitat } from "./support.mjs";

/** No receipt holds these; the last test shows that the store's note of the report does. */
const LABELS = /holdout\.cases\.\d+\.id$/;

function acceptedForgeries(box, command, report, seal) {
  // Without the store's notes, only the receipts can give a forgery away.
  rmSync(box.path(".algal/ext/reports"), { recursive: true, force: true });
  const accepts = (document) => {
    const { status } = box.run([...command, "-"], { input: JSON.stringify(seal(document)) });
    assert.ok([0, 1, 2].includes(status));
    return status === 0;
  };
  assert.ok(accepts(report));
  const claims = [...forgeries(report)].filter(([path]) => !path.endsWith(".digest") && !LABELS.test(path));
  assert.ok(claims.length > 60);
  return claims.filter(([, forged]) => accepts(forged)).map(([path]) => path);
}

/** One case of each split. */
function shorten(box, name, extra) {
  const config = box.readJson(name);
  const cases = ["train", "validation", "holdout"].map((split) => config.cases.find((each) => each.split === split));
  return box.write(name, { ...config, cases, ...extra });
}

test("foundry", (t) => {
  const box = habitat(t);
  const report = box.ok(["foundry", shorten(box, "foundry.json")]);
  assert.deepEqual(acceptedForgeries(box, ["foundry", "verify"], report, sealed), []);
  box.run(["foundry", "verify", box.write("unsealed.json", { ...report, digest: report.promoted })]).expect(1);
});

test("search", (t) => {
  const box = habitat(t);
  const config = shorten(box, "search.json", { search: { maxGenerations: 2, feedbackInput: "feedback" } });
  const report = box.ok(["foundry", "search", config, "--responses", "breeder.responses.json"]);
  const seal = (forged) => sealed({ ...forged, result: sealed(forged.result) });
  assert.deepEqual(acceptedForgeries(box, ["foundry", "search-verify"], report, seal), []);
});

test("bench", (t) => {
  const box = habitat(t);
  const config = box.readJson("bench.json");
  const report = box.ok([
    "bench",
    box.write("b.json", { ...config, cases: config.cases.slice(0, 2) }),
    "--tools",
    "tools.json",
  ]);
  assert.deepEqual(acceptedForgeries(box, ["bench", "verify", "--tools", "tools.json"], report, sealed), []);
});

test("civilization", (t) => {
  const box = habitat(t);
  const goals = ["--goals", "goals.json"];
  box.ok(["civ", ...goals]);
  const { population } = box.ok(["civ", ...goals]);
  assert.deepEqual(
    acceptedForgeries(box, ["civ-verify", ...goals], population, (forged) => forged),
    [],
  );
});

test("a report that leaves something out or relabels it is refused, though all its runs replay", (t) => {
  const box = habitat(t);
  const report = box.ok(["foundry", "foundry.json"]);
  const [passed, failed] = report.holdout.cases;
  const holdout = (...cases) => ({ holdout: { passed: 1, total: cases.length, cases } });
  const refused = (command, forged) =>
    assert.match(
      box.run([...command, box.write("forged.json", sealed(forged))]).expect(1).json.mismatches[0],
      /left out/,
    );
  for (const change of [
    holdout(passed),
    holdout(passed, { ...failed, id: "other" }),
    holdout(passed, { ...failed, expect: { team: "sales" } }),
    { candidates: report.candidates.slice(1) },
    { candidates: report.candidates.toReversed() },
  ])
    refused(["foundry", "verify"], { ...report, ...change });

  const bench = box.ok(["bench", "bench.json", "--tools", "tools.json"]);
  refused(["bench", "verify", "--tools", "tools.json"], {
    ...bench,
    systems: bench.systems.slice(0, 1),
    pareto: ["guess"],
  });
});
