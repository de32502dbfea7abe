// What durability costs: a journaled step, checking evidence, and waking or listing among many processes.
import assert from "node:assert/strict";
import { createInterface } from "node:readline";
import { sandbox } from "../support/algal.mjs";
import { median, row, time } from "../support/bench.mjs";
import { edge, exposing, organism } from "../support/organisms.mjs";
import { agentCell, createWaiter, input, receiving, send, tick, toolCell, waiter } from "../support/processes.mjs";
import { driver, runSteps, STEPS, timeLangGraph } from "./steps.mjs";

const medianOf = (samples, member) => median(samples.map((sample) => sample[member]));

async function journaledSteps() {
  using box = sandbox();
  const samples = runSteps(box, ".algal");
  const { SqliteSaver } = await import("@langchain/langgraph-checkpoint-sqlite");
  const checkpointer = SqliteSaver.fromConnString(box.path("checkpoints.db"));
  const each = (ms) => (ms * 1000) / STEPS;
  const ours = {
    what: "A journaled write, synced (in-process tool)",
    unit: "µs",
    ours: each(medianOf(samples, "ours")),
  };
  row({ ...ours, peer: each(medianOf(samples, "bare")), peerName: "append + fdatasync", target: 1 / 1.5 });
  row({ ...ours, peer: each(await timeLangGraph(checkpointer, STEPS)), peerName: "LangGraph + SQLite", target: 2 });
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
