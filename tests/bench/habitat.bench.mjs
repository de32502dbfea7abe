// A scripted foundry, stored and verified, beside promptfoo with its echo provider.
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { join } from "node:path";
import { foundryOf, questions } from "../e2e/habitat/support.mjs";
import { root, sandbox } from "../support/algal.mjs";
import { row, time } from "../support/bench.mjs";

const CANDIDATES = 32;
const CASES = 256;
const PEER = join(import.meta.dirname, "promptfoo");
/** promptfoo reports to its makers even with telemetry off, so it gets every permission but the network. */
const OFFLINE = ["--permission", "--allow-fs-read=*", "--allow-fs-write=*", "--allow-addons", "--allow-worker"];

async function foundryRate() {
  using box = sandbox();
  const config = foundryOf(
    box,
    Array.from({ length: CANDIDATES }, (_, index) => `c${index}`),
    questions(CASES),
  );
  const responses = box.write("responses.json", { ask: "yes" });
  const runs = CANDIDATES * (CASES - 1) + 1;
  const once = (index) => {
    const store = ["--dir", `store-${index}`];
    box.run(["foundry", config, "--responses", responses, "--out", "report.json", ...store]).expect(0);
    assert.equal(box.ok(["foundry", "verify", "report.json", ...store]).checkedReceipts, runs);
  };
  return (1000 * runs) / (await time(once, { runs: 3, warmups: 0 }));
}

/** It is given a smaller job, and the seconds that it takes to start are left out. */
async function promptfooRate() {
  using box = sandbox();
  const env = { ...box.env, IS_TESTING: "1", PROMPTFOO_DISABLE_TELEMETRY: "1", PROMPTFOO_DISABLE_UPDATE: "1" };
  const evaluate = (prompts, cases) => {
    const config = box.write("config.json", {
      providers: ["echo"],
      prompts: Array.from({ length: prompts }, (_, index) => `prompt ${index}: {{q}}`),
      tests: Array.from({ length: cases }, (_, index) => ({
        vars: { q: `q${index}` },
        assert: [{ type: "contains", value: `q${index}` }],
      })),
    });
    const program = join(PEER, "node_modules/promptfoo/dist/src/entrypoint.js");
    const args = [...OFFLINE, program, "eval", "-c", config, "--no-table", "--no-progress-bar", "--no-cache"];
    const run = () => {
      const { stdout, stderr } = spawnSync(process.execPath, args, { env, cwd: box.dir, encoding: "utf8" });
      assert.match(stdout, /passed \(100/, stdout + stderr);
    };
    return time(run, { runs: 1, warmups: 0 });
  };
  await evaluate(1, 1);
  const start = await evaluate(1, 1);
  return (1000 * (4 * 64 - 1)) / ((await evaluate(4, 64)) - start);
}

execFileSync(join(root, "scripts/require"), ["npm", PEER], { stdio: ["ignore", "ignore", "inherit"] });
row({
  what: `Foundry of ${CANDIDATES} by ${CASES} scripted cases, stored and verified`,
  unit: "cases/s",
  ours: await foundryRate(),
  peer: await promptfooRate(),
  peerName: "promptfoo",
  target: 10,
  higherIsBetter: true,
});
