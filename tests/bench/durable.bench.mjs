// What durability costs: a journaled step, checking evidence, and waking or listing among many processes.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { createInterface } from "node:readline";
import { built, sandbox } from "../support/algal.mjs";
import { median, row, time } from "../support/bench.mjs";
import { edge, exposing, organism } from "../support/organisms.mjs";
import { agentCell, createWaiter, input, receiving, send, tick, toolCell, waiter } from "../support/processes.mjs";

function driver(box, ...args) {
  const text = execFileSync(built("bench/durable"), args, { cwd: box.dir, encoding: "utf8" });
  return text.split("\n").slice(0, -1).map(JSON.parse);
}

const medianOf = (samples, member) => median(samples.map((sample) => sample[member]));

/** An input, then `cells` in a row, each passing `value` to the next. */
function chain(id, cells, extra) {
  const all = [input({ value: "json" }), ...cells];
  const edges = cells.map((cell, index) => edge(`${all[index].id}.value`, `${cell.id}.value`));
  return organism(id, all, edges, {
    ...exposing({ value: "in.value" }, { value: `${all.at(-1).id}.value` }),
    ...extra,
  });
}

async function timeLangGraph(box, steps) {
  const { Annotation, END, START, StateGraph } = await import("@langchain/langgraph");
  const { SqliteSaver } = await import("@langchain/langgraph-checkpoint-sqlite");
  const graph = new StateGraph(Annotation.Root({ value: Annotation() }))
    .addNode("add", ({ value }) => ({ value: value + 1 }))
    .addEdge(START, "add")
    .addConditionalEdges("add", ({ value }) => (value < steps ? "add" : END))
    .compile({ checkpointer: SqliteSaver.fromConnString(box.path("checkpoints.db")) });
  const run = async (index) => {
    const { value } = await graph.invoke(
      { value: 0 },
      { recursionLimit: 2 * steps, configurable: { thread_id: `${index}` } },
    );
    assert.equal(value, steps);
  };
  return time(run, { runs: 3 });
}

async function journaledSteps() {
  using box = sandbox();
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
  const samples = driver(box, "steps", ".algal", "steps.json", "body.json");
  const steps = 16 * 60;
  for (const { status, calls } of samples) assert.deepEqual([status, calls], ["complete", steps]);

  const each = (ms) => (ms * 1000) / steps;
  const ours = {
    what: "A journaled write, synced (in-process tool)",
    unit: "µs",
    ours: each(medianOf(samples, "ours")),
  };
  row({ ...ours, peer: each(medianOf(samples, "bare")), peerName: "append + fdatasync", target: 1 / 1.5 });
  row({ ...ours, peer: each(await timeLangGraph(box, steps)), peerName: "LangGraph + SQLite", target: 2 });
}

/** 17 generations. Each of 16 rounds waits for a message and has a model answer four times, in `bytes` each, and
 * takes `steps` further steps. */
async function evidence(bytes, steps) {
  using box = sandbox();
  const cells = [
    input({ box: receiving }),
    toolCell("wait", "mailbox.receive.v1"),
    ...["a", "b", "c", "d"].map(agentCell),
  ];
  const echoes = Array.from({ length: steps }, (_, index) => ({ id: `e${index}`, kind: "fn", fn: "echo.v1" }));
  const edges = [edge("in.box", "wait.mailbox"), ...echoes.map(({ id }) => edge("a.out", `${id}.value`))];
  const round = organism("round", [...cells, ...echoes], edges, exposing({ box: "in.box" }, { id: "wait.id" }));
  const manifest = box.ok(["digest", box.write("modules/round.algal.json", round)]).digest;
  const loop = { id: "loop", kind: "repeat", manifest, maxRounds: 16 };
  const budgets = { maxSteps: 1024, maxAgentCalls: 64, maxWork: 100_000_000 };
  const history = organism("history", [input({ box: receiving }), loop], [edge("in.box", "loop.box")], { budgets });
  const mailbox = createWaiter(box, "p", history, ["--modules", "modules", "--max-generations", "17"]);
  const answer = 'A line of an answer, with a "quotation" in it.\n'.repeat(bytes).slice(0, bytes);
  const responses = ["--responses", box.write("responses.json", { a: answer, b: answer, c: answer, d: answer })];
  for (let sent = 0; tick(box, "p", responses).status === "suspended"; sent++) send(box, mailbox, sent);

  const file = box.run(["process", "export", "p"]).expect(0).bytes;
  const verify = ["process", "verify-evidence", box.write("evidence.json", file)];
  const hashes = driver(box, "hash", "evidence.json");
  const { receipts, evidenceDigest } = box.ok(verify);
  assert.deepEqual([receipts, evidenceDigest], [17, hashes[0].digest]);
  const what = `\`verify-evidence\`, ${(file.length / 1e6).toFixed(1)} MB of ${steps ? "small steps" : "long answers"}`;
  const ours = await time(() => box.ok(verify), { runs: 5 });
  row({ what, unit: "ms", ours, peer: medianOf(hashes, "ms"), peerName: "hashing the file", target: 1 / 8 });
}

/** From launching `mailbox send` until the worker says that the process has run to its end. */
async function timeWaking(box, firstIndex) {
  const worker = box.start(["process", "work"]);
  const news = createInterface({ input: worker.stderr })[Symbol.asyncIterator]();
  const wake = async (index) => {
    const name = `p${firstIndex + index}`;
    send(box, box.readJson(`.algal/mailboxes/${name}/config.json`), "go");
    assert.equal((await news.next()).value, `${name}: complete`);
  };
  const ms = await time(wake, { runs: 21 });
  worker.kill("SIGTERM");
  await worker.done;
  return ms;
}

async function manyProcesses() {
  using box = sandbox();
  box.write("waiter.json", waiter());
  const fill = (from, to) => driver(box, "fill", ".algal", "waiter.json", `${from}`, `${to}`);
  const timeCommands = async () => {
    const { receive } = box.readJson(".algal/mailboxes/deep/config.json");
    const timeOf = (args, runs) => time(() => box.run(args).expect(0), { runs });
    return {
      "`process list`": await timeOf(["process", "list"], 3),
      "`process schedule`": await timeOf(["process", "schedule"], 3),
      "`mailbox receive`, a tenth as many queued,": await timeOf(["mailbox", "receive", receive], 9),
    };
  };
  fill(0, 100);
  const amongFew = await timeWaking(box, 0);
  fill(100, 1000);
  const small = await timeCommands();
  fill(1000, 10_000);
  const large = await timeCommands();

  const waking = {
    what: "Message sent to process complete, among 10,000 waiting",
    unit: "ms",
    ours: await timeWaking(box, 25),
  };
  row({ ...waking, limit: 20 });
  row({ ...waking, peer: amongFew, peerName: "among 100", target: 1 / 2 });
  for (const [command, ours] of Object.entries(large))
    row({
      what: `${command} among 10,000`,
      unit: "ms",
      ours,
      peer: 10 * small[command],
      peerName: "10 × among 1,000",
      target: 1,
    });
}

// Spawning slows as this process grows, so LangGraph is loaded last.
await manyProcesses();
await evidence(200, 56);
await evidence(10_000, 0);
await journaledSteps();
