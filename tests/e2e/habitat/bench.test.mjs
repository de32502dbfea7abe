import assert from "node:assert/strict";
import { test } from "node:test";
import { admit, modelServer } from "../../support/model.mjs";
import { assertValid } from "../../support/schema.mjs";
import { asker, habitat, questions } from "./support.mjs";

const TOOLS = ["--tools", "tools.json"];
const axis = (name, dir, program) => ({ name, dir, expr: { contract: "algal.expr.v1", program } });

test("fetching the evidence beats guessing, and costs a call", (t) => {
  const box = habitat(t);
  const config = assertValid("bench-config", box.readJson("bench.json"));
  const report = assertValid("bench", box.ok(["bench", "bench.json", ...TOOLS, "--out", "report.json"]));
  const { systems } = box.ok(["bench", "inspect", "report.json"]);
  assert.deepEqual(
    systems.map(({ passed, effectCalls }) => [passed, effectCalls]),
    [
      [2, 4],
      [4, 8],
    ],
  );
  assert.deepEqual(Object.keys(systems[1].attribution), ["model", "tool:services.page.v1"]);
  assert.deepEqual(report.pareto, ["look-up", "guess"]);

  const withAxes = (...axes) => [
    "bench",
    box.write("axes.json", { ...config, axes }),
    ...TOOLS,
    "--out",
    "report.json",
  ];
  const rated = box.ok(withAxes(axis("<rate>", "up", ["div", ["get", "passed"], ["get", "total"]])));
  assert.deepEqual([rated.pareto, rated.systems[0].axisValues], [["look-up"], { "<rate>": 0.5 }]);
  const page = box.run(["report", "report.json", ...TOOLS]).expect(0).stdout;
  const plot = Buffer.from(/svg\+xml;base64,([^"]+)/.exec(page)[1], "base64").toString();
  assert.deepEqual(
    [...plot.matchAll(/<circle[^>]*fill="([^"]+)"/g)].map((match) => match[1] !== "none"),
    [false, true],
  );
  assert.doesNotMatch(page + plot, /<rate>/);
  assert.deepEqual(box.ok(withAxes(axis("same", "down", 1))).pareto, ["guess", "look-up"]);
  box.fails(withAxes(axis("text", "up", ["get", "id"])), "AXIS_INVALID");
});

test("tokens are priced under the model that answered, and a dearer equal is dominated", async (t) => {
  const box = habitat(t);
  const model = await modelServer(t, () => "yes");
  admit(box, { local: model.entry });
  const system = (id, spec) => ({ id, manifest: box.write("asker.json", asker("asker")), executors: { main: spec } });
  const config = {
    contract: "algal.bench.config.v1",
    cases: questions(3).map(({ split: _, ...rest }) => rest),
    systems: [system("paid", "host:local"), system("free", `cmd:cat >/dev/null; echo '"yes"'`)],
    prices: { served: { input: 0.1, output: 0.7 } },
  };
  const run = (changes) => box.runAsync(["bench", box.write("b.json", { ...config, ...changes }), "--jobs", "3"]);
  const misspelt = await run({ systems: [config.systems[0], system("other", "gatewy:a/b")] });
  assert.match(misspelt.expect(2).error.message, /systems\[1\]\.executors\.main/);
  assert.equal(model.requests.length, 0);

  const report = (await run()).expect(0).json;
  const each = (11 * 0.1 + 7 * 0.7) / 1e6;
  const served = { calls: 3, tokensIn: 33, tokensOut: 21, cost: each + each + each };
  assert.deepEqual([report.systems[0].attribution, report.pareto], [{ served }, ["free"]]);
  assert.equal(box.ok(["bench", "verify", box.write("report.json", report)]).checkedReceipts, 6);
});
