// @tsan
import assert from "node:assert/strict";
import { hash } from "node:crypto";
import { test } from "node:test";
import { setTimeout as delay } from "node:timers/promises";
import { sandbox } from "../support/algal.mjs";
import { digest } from "../support/canonical.mjs";
import { randomOrganism, writeRandomOrganism } from "../support/graphs.mjs";
import { modelServer } from "../support/model.mjs";
import { edge, organism } from "../support/organisms.mjs";
import { seeded } from "../support/random.mjs";

/** The same request always gets the same reply: an answer, a call of a tool, or a failure. */
function replyTo(body) {
  const roll = hash("sha256", JSON.stringify(body), "buffer")[0];
  if (roll < 12) return { status: 400 };
  if (body.tools && roll < 90) return { calls: [{ name: "echo_v1", arguments: { value: roll } }] };
  return body.response_format ? { value: roll % 2 ? "yes" : "no" } : `answer ${roll}`;
}

/** A random organism run once for each of several items, so that there is much to do at once. */
function widened(random) {
  let drawn;
  do drawn = randomOrganism(random);
  while (!drawn.manifest.cells.some((cell) => cell.kind === "agent" || cell.kind === "classifier"));
  const cells = [
    { id: "in", kind: "input", outputs: { x: "json", text: "text" } },
    { id: "all", kind: "each", manifest: digest(drawn.manifest), over: "x", maxItems: 8 },
  ];
  const budgets = { maxAgentCalls: random.pick([3, 7, 64, 64]), maxSteps: 1024 };
  return {
    manifest: organism("wide", cells, [edge("in.x", "all.x"), edge("in.text", "all.text")], { budgets }),
    modules: [...drawn.modules, drawn.manifest],
    args: { in: { x: [0, 1, 7, 1], text: "hello" } },
    responses: drawn.responses,
  };
}

test("a random graph gives the same receipt with any number of jobs, within its budget of calls", async (t) => {
  const box = sandbox(t);
  const random = seeded(4);
  const timing = seeded(5);
  const open = { now: 0, most: 0 };
  const model = await modelServer(t, async (body) => {
    open.most = Math.max(open.most, ++open.now);
    await delay(timing.int(0, 4));
    open.now--;
    return replyTo(body);
  });

  for (let index = 0; index < 30; index++) {
    const drawn = widened(random);
    const { manifest, load, run } = writeRandomOrganism(box, drawn, `graph-${index}`);
    const cache = random.chance(0.3) ? ["--cache-effects"] : [];
    const runWith = (jobs) =>
      box.runAsync([
        "run",
        manifest,
        ...model.flags,
        ...load,
        ...run,
        ...cache,
        "--jobs",
        jobs,
        "--dir",
        `${index}-${jobs}`,
      ]);
    const sequential = await runWith("1");
    const before = model.requests.length;
    const parallel = await runWith(String(random.int(2, 16)));
    assert.deepEqual(parallel.json, sequential.json, `graph ${index}`);
    assert.ok(model.requests.length - before <= drawn.manifest.budgets.maxAgentCalls, `graph ${index} overspent`);
  }
  assert.ok(open.most > 1, "no two calls ever overlapped");
});
