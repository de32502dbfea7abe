// `algal acp` beside the ACP SDK's least agent, with one bare client driving both.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, fdatasyncSync, mkdtempDisposableSync, openSync, readFileSync, writeSync } from "node:fs";
import { join } from "node:path";
import { admitSend, echo, publish } from "../e2e/editor/organisms.mjs";
import { binary, sandbox } from "../support/algal.mjs";
import { median, row, time } from "../support/bench.mjs";
import { delta, ending, modelServer } from "../support/model.mjs";

const ECHO = [process.execPath, join(import.meta.dirname, "echo-agent.mjs")];
const peerName = "(SDK echo agent)";
const CHUNKS = 3500;

class Client {
  #waiting = new Map();
  #nextId = 0;
  /** Called with each request and notification, and the length of its line. */
  onMessage = () => {};

  constructor(box, [command, ...args]) {
    this.cwd = box.dir;
    this.child = spawn(command, args, { env: box.env, cwd: box.dir, stdio: ["pipe", "pipe", "inherit"] });
    let partial = "";
    this.child.stdout.setEncoding("utf8").on("data", (text) => {
      const lines = (partial + text).split("\n");
      partial = lines.pop();
      for (const line of lines) {
        const frame = JSON.parse(line);
        if (frame.method) this.onMessage(frame, line.length);
        else this.#waiting.get(frame.id)(frame);
      }
    });
  }

  send(frame) {
    this.child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...frame })}\n`);
  }

  async request(method, params) {
    const id = this.#nextId++;
    this.send({ id, method, params });
    const { result, error } = await new Promise((answered) => this.#waiting.set(id, answered));
    assert.ifError(error);
    return result;
  }

  async newSession() {
    if (this.#nextId === 0) await this.request("initialize", { protocolVersion: 1 });
    return (await this.request("session/new", { cwd: this.cwd, mcpServers: [] })).sessionId;
  }

  prompt(sessionId, text) {
    return this.request("session/prompt", { sessionId, prompt: [{ type: "text", text }] });
  }

  async complete(sessionId, text) {
    assert.equal((await this.prompt(sessionId, text))._meta.algal.outcome, "complete");
  }

  get mebibytes() {
    return readFileSync(`/proc/${this.child.pid}/status`, "utf8").match(/VmRSS:\s+(\d+)/)[1] / 1024;
  }

  async [Symbol.asyncDispose]() {
    this.child.stdin.end();
    await once(this.child, "close");
  }
}

async function launch(box, command, runs) {
  const samples = [];
  for (let run = 0; run < runs; run++) {
    const start = performance.now();
    await using client = new Client(box, command);
    await client.newSession();
    samples.push({ ms: performance.now() - start, memory: client.mebibytes });
  }
  return { ms: median(samples.map(({ ms }) => ms)), memory: median(samples.map(({ memory }) => memory)) };
}

async function benchLaunch() {
  using box = sandbox();
  const card = { contract: "algal.session.v1", cwd: box.dir, folders: [], turns: 0, updatedAtMs: 0 };
  for (let n = 0; n < 10_000; n++) box.write(`${box.algalHome}/ext/sessions/s${n}.json`, card);
  const [peer, ours] = [await launch(box, ECHO, 5), await launch(box, [binary, "acp"], 21)];
  const what = "Launch to `session/new`, 10,000 sessions stored";
  row({ what, unit: "ms", ours: ours.ms, peer: peer.ms, peerName, target: 20 });
  row({ what: "Memory at that point", unit: "MiB", ours: ours.memory, peer: peer.memory, peerName, target: 6 });
}

/** Updates a second from the first chunk of an answer to its last, and bytes on the wire for each. */
async function stream(box, command, count) {
  await using client = new Client(box, command);
  const samples = [];
  for (let run = 0; run < 15; run++) {
    const seen = { chunks: 0, bytes: 0 };
    client.onMessage = ({ params }, length) => {
      if (params.update.sessionUpdate !== "agent_message_chunk") return;
      seen.bytes += length;
      if (++seen.chunks === 1) seen.first = performance.now();
      else if (seen.chunks === count) seen.last = performance.now();
    };
    await client.prompt(await client.newSession(), String(count));
    assert.equal(seen.chunks, count);
    samples.push({ rate: (count * 1000) / (seen.last - seen.first), bytes: seen.bytes / count });
  }
  return { rate: median(samples.map(({ rate }) => rate)), bytes: samples[0].bytes };
}

async function benchStreaming() {
  using box = sandbox();
  const model = await modelServer(null, ({ messages }, _, response) => {
    const events = delta({ content: "x".repeat(64) }).repeat(Number(messages.at(-1).content));
    response.writeHead(200, { "content-type": "text/event-stream" }).end(events + ending());
  });
  const command = [binary, "acp", ...model.flags];
  const [peer, short, long] = [
    await stream(box, ECHO, CHUNKS),
    await stream(box, command, 35),
    await stream(box, command, CHUNKS),
  ];
  model.close();
  const what = "A model's text streamed to the editor";
  row({ what, unit: "updates/s", ours: long.rate, peer: peer.rate, peerName, target: 2, higherIsBetter: true });
  row({
    what: "Bytes an update, in an answer 100 times as long",
    unit: "×",
    ours: long.bytes / short.bytes,
    limit: 1.1,
  });
}

/** An agent with a store of its own, `count` turns into a conversation. Gives a function that takes the next turn. */
async function conversationAt(stack, count) {
  const box = stack.use(sandbox());
  const client = stack.use(
    new Client(box, [binary, "acp", "--responses", box.write("answers.json", { assistant: "Done." })]),
  );
  const session = await client.newSession();
  let turns = 0;
  const takeTurn = () => client.complete(session, `This is prompt ${++turns}.`);
  while (turns < count) await takeTurn();
  return takeTurn;
}

async function benchTurns() {
  await using stack = new AsyncDisposableStack();
  const log = stack.adopt(openSync(stack.use(sandbox()).path("log"), "a"), closeSync);
  const sync = () => {
    writeSync(log, "x".repeat(200));
    fdatasyncSync(log);
  };
  // The three take turns, as a disk's speed drifts.
  const actions = [await conversationAt(stack, 80), await conversationAt(stack, 980), sync];
  const samples = actions.map(() => []);
  for (let round = 0; round < 41; round++)
    for (const [index, action] of actions.entries())
      samples[index].push(await time(action, { runs: 1, warmups: action === sync ? 1 : 0 }));
  const [early, late, syncMs] = samples.map(median);
  row({ what: "A durable turn of the assistant", unit: "ms", ours: early });
  row({ what: "The same, in the time of an append and `fdatasync`", unit: "syncs", ours: early / syncMs, limit: 30 });
  row({ what: "Turn 1,000 against turn 100", unit: "×", ours: late / early, limit: 1.5 });
}

async function benchCancel() {
  using box = sandbox();
  box.write("organisms/publish.algal.json", publish);
  admitSend(box, "trap '' TERM; sleep 60");
  const model = await modelServer(null, (body) => (JSON.stringify(body).includes("stall") ? undefined : "A draft."));
  await using client = new Client(box, [binary, "acp", ...model.flags]);
  const cases = {
    "a silent model": "stall",
    "an open gate": "/publish wait",
    "a command that ignores SIGTERM": "/publish go",
  };
  for (const [running, text] of Object.entries(cases)) {
    client.onMessage = ({ id, method }) => {
      if (method === "session/request_permission" && text.endsWith("go"))
        client.send({ id, result: { outcome: { outcome: "selected", optionId: "yes" } } });
    };
    const samples = [];
    for (let run = 0; run < 5; run++) {
      const sessionId = await client.newSession();
      const turn = client.prompt(sessionId, text);
      await new Promise((underWay) => setTimeout(underWay, 120));
      const start = performance.now();
      client.send({ method: "session/cancel", params: { sessionId } });
      assert.equal((await turn).stopReason, "cancelled");
      samples.push(performance.now() - start);
    }
    row({ what: `Cancel to \`cancelled\`, with ${running}`, unit: "ms", ours: median(samples), limit: 50 });
  }
  model.close();
}

async function benchMemory() {
  using box = sandbox();
  // Only memory is measured here, and 10,000 turns of syncs to a disk would take minutes.
  using store = mkdtempDisposableSync("/dev/shm/algal-");
  box.write("organisms/echo.algal.json", echo({ a: "text" }));
  await using client = new Client(box, [binary, "acp", "--dir", store.path]);
  let session;
  for (let n = 0; n < 100; n++) {
    session = await client.newSession();
    await client.complete(session, "/echo hello");
  }
  row({ what: "100 open sessions", unit: "MiB", ours: client.mebibytes, limit: 40 });
  let early;
  for (let turn = 1; turn <= 10_000; turn++) {
    await client.complete(session, `/echo ${turn}`);
    if (turn === 1000) early = client.mebibytes;
  }
  row({ what: "Memory after 10,000 turns against 1,000", unit: "×", ours: client.mebibytes / early, limit: 1.1 });
}

for (const bench of [benchLaunch, benchStreaming, benchTurns, benchCancel, benchMemory]) await bench();
