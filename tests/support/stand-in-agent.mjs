// The program behind stand-in.mjs. Its argument is a folder with script.json, in which it also keeps its log.
//
// Beside `turns`, a script may have:
//   replies     method → `{result}` (added to the usual one), `{error}` or `{hang: true}`
//   before      method → steps to play ahead of the reply;   after: steps whose frames share a write with it
//   signIn      the `authenticate` method without which sessions are refused
//   options     those of its permission requests
//   stubborn    it ignores SIGTERM and the end of its input;   deaf: it ignores `session/cancel`
//   onEnd       steps to play at the end of its input
import { spawn, spawnSync } from "node:child_process";
import { appendFileSync, existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { waitUntil } from "./wait.mjs";

const [folder, ...args] = process.argv.slice(2);
const script = JSON.parse(readFileSync(join(folder, "script.json"), "utf8"));
const OPTIONS = script.options ?? [
  { optionId: "always", name: "Always allow", kind: "allow_always" },
  { optionId: "yes", name: "Allow", kind: "allow_once" },
  { optionId: "no", name: "Reject", kind: "reject_once" },
];
const waiting = new Map();
const session = { id: undefined, cwd: undefined, signedIn: !script.signIn, cancel: () => {} };
let nextId = 0;
let nextCall = 0;

const record = (entry) => appendFileSync(join(folder, "log"), `${JSON.stringify(entry)}\n`);
const send = (frame) => process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", ...frame })}\n`);
const update = (fields) => send({ method: "session/update", params: { sessionId: session.id, update: fields } });
const chunk = (sessionUpdate, text) => update({ sessionUpdate, content: { type: "text", text } });
const never = () => new Promise(() => {});
const flushed = (stream, text = "") => new Promise((done) => stream.write(text, done));

function request(method, params) {
  send({ id: nextId, method, params: { sessionId: session.id, ...params } });
  return new Promise((done) => waiting.set(nextId++, done));
}

/** A tool call that asks first, unless `ask` is false. `giveUp` makes a refusal end the turn with the call open. */
async function useTool(fields, { ask = true, giveUp = false, leaveOpen = false }, action) {
  const toolCallId = `call-${process.pid}-${nextCall++}`;
  update({ sessionUpdate: "tool_call", toolCallId, status: "pending", ...fields });
  const answer = ask && (await request("session/request_permission", { toolCall: { toolCallId }, options: OPTIONS }));
  const chosen = OPTIONS.find((option) => option.optionId === answer.result?.outcome.optionId);
  const allowed = !ask || chosen?.kind.startsWith("allow");
  if (!allowed && giveUp) return { result: { stopReason: "cancelled" } };
  if (allowed) await action();
  if (!leaveOpen) update({ sessionUpdate: "tool_call_update", toolCallId, status: allowed ? "completed" : "failed" });
}

function onFile(kind, name, step, action) {
  const path = resolve(session.cwd, name);
  return useTool({ kind, title: `${kind} ${name}`, locations: [{ path }] }, step, () => action(path));
}

/** The first member of a step that is named here picks it. One that gives `{result}` or `{error}` ends the turn. */
const STEPS = {
  say: ({ say, times = 1 }) => chunk("agent_message_chunk", say.repeat(times)),
  think: ({ think }) => chunk("agent_thought_chunk", think),
  /** Says the time, on the clock that all processes share. */
  clock: () => chunk("agent_thought_chunk", String(process.hrtime.bigint())),
  stream: ({ stream, count }) => {
    for (let index = 0; index < count; index++) chunk("agent_message_chunk", stream);
  },
  update: (step) => update(step.update),
  write: (step) =>
    onFile("edit", step.write, step, (path) => {
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, step.text);
    }),
  remove: (step) => onFile("delete", step.remove, step, (path) => rmSync(path)),
  read: (step) => onFile("read", step.read, step, () => {}),
  run: (step) =>
    useTool({ kind: "execute", title: step.run }, step, () => spawnSync("sh", ["-c", step.run], { cwd: session.cwd })),
  /** Starts a command in a session of its own, and does not wait. */
  spawn: (step) => record({ spawned: spawn("sh", ["-c", step.spawn], { detached: true, stdio: "ignore" }).pid }),
  request: (step) => request(step.request, step.params).then(() => {}),
  frame: ({ frame }) => send(frame),
  stdout: ({ stdout }) => flushed(process.stdout, stdout),
  stderr: ({ stderr, times = 1 }) => flushed(process.stderr, stderr.repeat(times)),
  gate: ({ gate }) => waitUntil(() => existsSync(join(folder, `gate-${gate}`))),
  hang: never,
  exit: ({ exit }) => flushed(process.stdout).then(() => process.exit(exit)),
  signal: ({ signal }) => flushed(process.stdout).then(() => process.kill(process.pid, signal)),
  fail: ({ fail }) => ({ error: fail }),
  stop: ({ stop, usage }) => ({ result: { stopReason: stop, usage } }),
};

async function play(steps = [], isOver = () => false) {
  for (const step of steps) {
    if (isOver()) return;
    const ending = await STEPS[Object.keys(step).find((key) => key in STEPS)](step);
    if (ending?.result || ending?.error) return ending;
  }
}

async function prompt() {
  const counter = join(folder, "turns");
  appendFileSync(counter, ".");
  const { turns = [[{ say: "Done." }]] } = script;
  const steps = turns[Math.min(readFileSync(counter).length, turns.length) - 1];
  const cancelled = Promise.withResolvers();
  let isOver = false;
  session.cancel = () => cancelled.resolve({ result: { stopReason: "cancelled" } });
  const ending = await Promise.race([play(steps, () => isOver), cancelled.promise]);
  isOver = true;
  return ending ?? { result: { stopReason: "end_turn" } };
}

function openSession({ sessionId = `session-${process.pid}`, cwd }) {
  if (!session.signedIn) return { error: { code: -32000, message: "Authentication required" } };
  Object.assign(session, { id: sessionId, cwd });
  return { result: { sessionId } };
}

const METHODS = {
  initialize: () => ({ result: { protocolVersion: 1, agentCapabilities: { loadSession: true }, authMethods: [] } }),
  authenticate: ({ methodId }) => {
    session.signedIn = methodId === script.signIn;
  },
  "session/new": openSession,
  "session/load": (params) => {
    const reply = openSession(params);
    chunk("agent_message_chunk", "replayed history");
    return reply;
  },
  "session/prompt": prompt,
  "session/cancel": () => (script.deaf ? undefined : session.cancel()),
};

async function serve({ id, method, params }) {
  const { hang, error, result } = script.replies?.[method] ?? {};
  if (hang) return;
  await play(script.before?.[method]);
  const usual = (await METHODS[method]?.(params)) ?? {};
  if (id === undefined) return;
  process.stdout.cork();
  send(error || usual.error ? { id, error: error ?? usual.error } : { id, result: { ...usual.result, ...result } });
  await play(script.after?.[method]);
  process.stdout.uncork();
}

record({ started: process.pid, args, cwd: process.cwd(), env: process.env });
if (script.stubborn) {
  process.on("SIGTERM", () => {});
  setInterval(() => {}, 60_000);
}
for await (const line of createInterface({ input: process.stdin })) {
  const frame = JSON.parse(line);
  record(frame);
  if (frame.method) serve(frame);
  else waiting.get(frame.id)?.(frame);
}
await play(script.onEnd);
if (!script.stubborn) process.exit(0);
