// Runs one cell against an executor, alone or once for each item of a list.
import assert from "node:assert/strict";
import { sandbox } from "./algal.mjs";
import { modelServer } from "./model.mjs";
import { askOrganism, edge, exposing, organism } from "./organisms.mjs";

export const CHOICE = { kind: "classifier", output: { kind: "choice", labels: ["bug", "idea"] } };
export const DECIDE = {
  kind: "decide",
  output: undefined,
  questions: {
    urgent: { type: "noul", instructions: "Is it urgent?" },
    team: { type: "choice", instructions: "Whose is it?", criteria: { web: null, data: "Pipelines" } },
    size: { type: "score", instructions: "How big?", criteria: ["small", "large"] },
  },
};
export const DECIDED = {
  urgent: { type: "noul", noul: 0.25 },
  team: { type: "choice", choice: "web", confidence: 0.8, probabilities: { web: 0.9, data: 0.1 } },
  size: { type: "score", score: 0.5, confidence: 0.5, probabilities: { 0: 0.5, 1: 0.5 } },
};

export function jsonCell(schema = { type: "object" }) {
  return { output: { kind: "json", schema } };
}

/** Writes an organism whose cell `say` has the members of `cell`, and returns the command that runs it. */
export function writeCell(box, cell = {}, q = "hi") {
  box.write("ask.json", askOrganism(cell));
  box.write("args.json", { in: { q } });
  return ["run", "ask.json", "--args", "args.json"];
}

/** The result of the run, with the cell's `out` and its first `effect`. */
export async function runCell(box, flags, { cell, q, env } = {}) {
  const result = await box.runAsync([...writeCell(box, cell, q), ...flags], { env });
  assert.ok(result.status < 2, String(result));
  const { cells, effects, failure } = result.json;
  return Object.assign(result, { out: cells.say.outputs?.out, effect: effects[0], failure });
}

/** The same against a new server, whose request bodies are in `sent`. */
export async function ask(t, script, { flags = [], entry, ...options } = {}) {
  const box = sandbox(t);
  const model = await modelServer(t, script);
  const host = entry && { contract: "algal.host.v1", executors: { desk: { ...model.entry, ...entry } } };
  const admitting = host ? ["--host", box.write("host.json", host)] : model.flags;
  const result = await runCell(box, [...admitting, ...flags], options);
  return Object.assign(result, { box, model, sent: model.requests.map((request) => request.body) });
}

/** Writes an organism that runs the cell once for each item, and returns the command that runs it. */
export function writeEach(box, items, cell = {}) {
  box.write("modules/ask.algal.json", { ...askOrganism(cell), ...exposing({ q: "in.q" }, { a: "say.out" }) });
  const manifest = box.ok(["digest", "modules/ask.algal.json"]).digest;
  const cells = [
    { id: "in", kind: "input", outputs: { items: "json" } },
    { id: "all", kind: "each", manifest, over: "q", maxItems: 64 },
  ];
  const budgets = { maxAgentCalls: 64, maxSteps: 1024, maxWork: 10_000_000 };
  box.write("each.json", organism("each", cells, [edge("in.items", "all.q")], { budgets }));
  box.write("items.json", { in: { items } });
  return ["run", "each.json", "--modules", "modules", "--args", "items.json"];
}
