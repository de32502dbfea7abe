// One long run of durable steps, as ALGAL and LangGraph take it on any store.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { built } from "../support/algal.mjs";
import { time } from "../support/bench.mjs";
import { edge, exposing, organism } from "../support/organisms.mjs";
import { input, toolCell } from "../support/processes.mjs";

export const STEPS = 16 * 60;

export function driver(box, ...args) {
  const text = execFileSync(built("bench/durable"), args, { cwd: box.dir, encoding: "utf8" });
  return text.split("\n").slice(0, -1).map(JSON.parse);
}

/** An input, then `cells` in a row, each passing `value` to the next. */
function chain(id, cells, extra) {
  const all = [input({ value: "json" }), ...cells];
  const edges = cells.map((cell, index) => edge(`${all[index].id}.value`, `${cell.id}.value`));
  return organism(id, all, edges, {
    ...exposing({ value: "in.value" }, { value: `${all.at(-1).id}.value` }),
    ...extra,
  });
}

export async function timeLangGraph(checkpointer, steps, options) {
  const { Annotation, END, START, StateGraph } = await import("@langchain/langgraph");
  const graph = new StateGraph(Annotation.Root({ value: Annotation() }))
    .addNode("add", ({ value }) => ({ value: value + 1 }))
    .addEdge(START, "add")
    .addConditionalEdges("add", ({ value }) => (value < steps ? "add" : END))
    .compile({ checkpointer });
  const run = async (index) => {
    const { value } = await graph.invoke(
      { value: 0 },
      { recursionLimit: 2 * steps, configurable: { thread_id: `${index}` }, ...options },
    );
    assert.equal(value, steps);
  };
  return time(run, { runs: 3 });
}

/** Runs several processes of `STEPS` writes each, and returns what durable.c measured. */
export function runSteps(box, store) {
  box.write(
    "body.json",
    chain(
      "body",
      Array.from({ length: 60 }, (_, index) => toolCell(`c${index}`, "add.v1")),
    ),
  );
  const loop = {
    id: "loop",
    kind: "repeat",
    manifest: box.ok(["digest", "body.json"]).digest,
    maxRounds: 16,
    carry: { value: "value" },
  };
  box.write("steps.json", chain("steps", [loop], { budgets: { maxSteps: 1024 } }));
  const samples = driver(box, "steps", store, "steps.json", "body.json");
  for (const { status, calls } of samples) assert.deepEqual([status, calls], ["complete", STEPS]);

  return samples;
}
