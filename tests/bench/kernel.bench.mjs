// What a step costs, beside LangGraph, and how long the conformance workloads take.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { Annotation, END, START, StateGraph } from "@langchain/langgraph";
import { binary, built, sandbox } from "../support/algal.mjs";
import { median, row, time } from "../support/bench.mjs";
import { edge, exposing, organism } from "../support/organisms.mjs";
import { readVectors, writeHost, writeOrganism } from "../support/vectors.mjs";

const STEPS = 1000;
const RUNS_A_SHELL = 20;

/** An input, then `cells` in a row, each passing `value` to the next. */
function chain(id, cells, extra) {
  const all = [{ id: "in", kind: "input", outputs: { value: "json" } }, ...cells];
  const edges = cells.map((cell, index) => edge(`${all[index].id}.value`, `${cell.id}.value`));
  return organism(id, all, edges, {
    ...exposing({ value: "in.value" }, { value: `${all.at(-1).id}.value` }),
    ...extra,
  });
}

/** A manifest holds 64 cells at most, so the steps are 16 rounds of 62 cells, and 8 cells around them. */
function thousandSteps() {
  using box = sandbox();
  const increments = (length) => Array.from({ length }, (_, index) => ({ id: `c${index}`, kind: "fn", fn: "inc.v1" }));
  const body = chain("body", increments(61));
  const manifest = box.ok(["digest", box.write("body.json", body)]).digest;
  const loop = { id: "loop", kind: "repeat", manifest, maxRounds: 16, carry: { value: "value" } };
  return {
    manifest: JSON.stringify(chain("steps", [loop, ...increments(6)], { budgets: { maxSteps: STEPS } })),
    modules: [JSON.stringify(body)],
    args: '{"in":{"value":0}}',
    first: { responses: "{}", tools: "{}" },
  };
}

/** LangGraph at its fastest: one node that loops, compiled beforehand, warm, and with no checkpointer. */
function timeLangGraph() {
  const graph = new StateGraph(Annotation.Root({ value: Annotation() }))
    .addNode("increment", ({ value }) => ({ value: value + 1 }))
    .addEdge(START, "increment")
    .addConditionalEdges("increment", ({ value }) => (value < STEPS ? "increment" : END))
    .compile();
  const run = async () => assert.equal((await graph.invoke({ value: 0 }, { recursionLimit: 2 * STEPS })).value, STEPS);
  return time(run, { runs: 7, warmups: 3 });
}

function timeLibrary({ manifest, modules, args, first }) {
  const input = `{"manifest":${manifest},"modules":[${modules}],"args":${args},"responses":${first.responses}}`;
  const { samples, receipt } = JSON.parse(execFileSync(built("bench/kernel"), { input, maxBuffer: Infinity }));
  return { ms: median(samples), receipt };
}

/** From the fork to the last byte of the receipt. A shell does the forking, which takes this large process 4 ms. */
async function timeCommand(vector) {
  using box = sandbox();
  writeOrganism(box, vector);
  writeHost(box, vector.first);
  const args = ["run", "manifest.json", "--args", "args.json", "--responses", "responses.json", "--modules", "modules"];
  const loop = ["-ec", `for _ in $(seq ${RUNS_A_SHELL}); do "$@"; done`, "sh", binary, ...args];
  const runAll = () => execFileSync("sh", loop, { cwd: box.dir, env: box.env, maxBuffer: Infinity });
  return { ms: (await time(runAll, { runs: 5 })) / RUNS_A_SHELL, receipt: box.ok(args) };
}

// Spawning slows as this process grows, so ALGAL goes before LangGraph has run.
const steps = thousandSteps();
const library = timeLibrary(steps);
const command = await timeCommand(steps);
assert.deepEqual([library.receipt.outcome, library.receipt.work.steps], ["complete", STEPS]);
assert.deepEqual(command.receipt, library.receipt);

const againstPeer = { unit: "ms", peer: await timeLangGraph(), peerName: "LangGraph" };
row({ what: "1,000 trivial steps through libalgal, with the receipt", ours: library.ms, ...againstPeer, target: 100 });
row({ what: "The same through `algal run`, whole process", ours: command.ms, ...againstPeer, target: 25 });

for (const vector of readVectors("workloads.jsonl")) {
  for (const [way, measure] of Object.entries({ libalgal: timeLibrary, "`algal run`": timeCommand })) {
    const { ms, receipt } = await measure(vector);
    assert.equal(receipt.digest, vector.first.expect.digest);
    row({ what: `${vector.name} through ${way}`, unit: "ms", ours: ms });
  }
}
