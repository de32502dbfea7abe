// Organisms and command lines for tests of processes and mailboxes.
import { edge, organism } from "./organisms.mjs";

export const receiving = { type: "cap", capability: "mailbox-receive" };
export const input = (outputs) => ({ id: "in", kind: "input", outputs });
export const toolCell = (id, tool) => ({ id, kind: "tool", tool });
export const agentCell = (id) => ({ id, kind: "agent", prompt: "Reply.", output: { kind: "text" } });
export const gateCell = (id) => ({
  id,
  kind: "gate",
  prompt: "Go on?",
  output: { kind: "choice", labels: ["yes", "no"] },
});

/** Runs `before`, then receives from `in.box` once in each of the cells `ids`. */
export function waiter(ids = ["wait"], before = []) {
  const cells = [input({ box: receiving }), ...before, ...ids.map((id) => toolCell(id, "mailbox.receive.v1"))];
  return organism(
    "waiter",
    cells,
    ids.map((id) => edge("in.box", `${id}.mailbox`)),
  );
}

/** An entry of a tools file: a shell script that takes no inputs and answers `{}`. */
export function shellTool(effect, script) {
  const signature = {
    inputs: {},
    outputs: { note: { type: "text", optional: true } },
    effect,
    cost: 1,
    maxOutputBytes: 256,
  };
  return { signature, exec: `cmd:cat >/dev/null; ${script}; echo '{}'` };
}

export function create(box, name, manifest, args = {}, flags = []) {
  const files = [box.write(`${name}.algal.json`, manifest), "--args", box.write(`${name}.args.json`, args)];
  return box.ok(["process", "create", name, ...files, ...flags]);
}

/** Creates a mailbox, and a process of the same name that waits on it. Returns the mailbox. */
export function createWaiter(box, name, manifest = waiter(), flags = []) {
  const mailbox = box.ok(["mailbox", "create", name]);
  create(box, name, manifest, { in: { box: mailbox.receive } }, flags);
  return mailbox;
}

export const send = (box, mailbox, value, flags = []) =>
  box.ok(["mailbox", "send", mailbox.send, "-", ...flags], { input: JSON.stringify(value) });
export const tick = (box, name, flags = []) => box.ok(["process", "tick", name, ...flags]).process;
export const inspect = (box, name) => box.ok(["process", "inspect", name]);
export const hex = (digest) => digest.slice("sha256:".length);
export const receiptOf = (box, name) => box.readJson(`.algal/runs/${hex(inspect(box, name).process.receipt)}.json`);
/** The lines that tools have appended to a file. */
export const lines = (box, file) => (box.exists(file) ? box.read(file).split("\n").slice(0, -1) : []);
