// What it costs to put ALGAL between an editor and a coding agent: one bare client drives the same agent both ways.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { binary, sandbox } from "../support/algal.mjs";
import { median, row, time } from "../support/bench.mjs";
import { standIn } from "../support/stand-in.mjs";

const UPDATES = 20_000;
const EXCHANGES = 500;

async function connect(box, [program, ...args]) {
  const child = spawn(program, args, { cwd: box.dir, env: box.env, stdio: ["pipe", "pipe", "inherit"] });
  const send = (frame) => child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...frame })}\n`);
  const delays = [];
  let answered;
  createInterface({ input: child.stdout }).on("line", (line) => {
    const { id, method, params, result, error } = JSON.parse(line);
    if (params?.update?.sessionUpdate === "agent_thought_chunk")
      delays.push(Number(process.hrtime.bigint() - BigInt(params.update.content.text)) / 1e6);
    if (error) throw new Error(error.message);
    if (!method) answered(result);
    else if (id !== undefined) send({ id, result: { content: "" } });
  });
  const call = (method, params) =>
    new Promise((done) => {
      answered = done;
      send({ id: 1, method, params });
    });
  await call("initialize", { protocolVersion: 1, clientCapabilities: { fs: { readTextFile: true } } });
  const { sessionId } = await call("session/new", { cwd: box.dir, mcpServers: [] });
  return { child, delays, prompt: () => call("session/prompt", { sessionId, prompt: [{ type: "text", text: "go" }] }) };
}

/** The peak memory of a process and its own children, which for ALGAL are its keepers. */
function peakMiB(pid) {
  const field = (status, name) => Number(status.match(new RegExp(`^${name}:\\s*(\\d+)`, "m"))?.[1]);
  let kib = 0;
  for (const name of readdirSync("/proc").filter((entry) => /^\d+$/.test(entry))) {
    try {
      const status = readFileSync(`/proc/${name}/status`, "utf8");
      if (field(status, "Pid") === pid || field(status, "PPid") === pid) kib += field(status, "VmHWM");
    } catch {
      // It ended while we looked.
    }
  }
  return kib / 1024;
}

async function measure(steps) {
  using box = sandbox();
  const agent = standIn(box, { turns: [steps] });
  const figures = [];
  for (const argv of [agent.entry.argv, [binary, "acp", ...agent.flags]]) {
    const { child, delays, prompt } = await connect(box, argv);
    figures.push({ ms: await time(prompt, { runs: 5 }), mib: peakMiB(child.pid), delay: median(delays) });
    child.stdin.end();
    await once(child, "close");
  }
  return figures;
}

const added = (what, ms, limit) => row({ what: `Relay: ${what}`, unit: "ms", ours: ms, limit });

const [direct, relayed] = await measure([{ stream: "x".repeat(64), count: UPDATES }]);
added("time added to each update of a stream", (relayed.ms - direct.ms) / UPDATES, 0.2);

// The agent waits for the answer to each request, so every update meets an idle relay.
const exchange = [{ clock: true }, { request: "fs/read_text_file", params: { path: "/a" } }];
const [near, far] = await measure(Array(EXCHANGES).fill(exchange).flat());
added("median delay added to a lone update", far.delay - near.delay, 0.2);
added("time added to a request and its answer", (far.ms - near.ms) / EXCHANGES);
const memory = (what, { mib }) =>
  row({ what: `Relay: peak RSS with keeper, ${what}`, unit: "MiB", ours: mib, limit: 15 });
memory("turns of 1,000 messages", far);
memory("turns of 1.3 MB of text", relayed);
