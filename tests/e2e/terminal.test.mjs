// What a person at a terminal is shown and asked.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { dirname } from "node:path";
import { test } from "node:test";
import { binary, sandbox } from "../support/algal.mjs";
import { organism, writeAsk } from "../support/organisms.mjs";
import { waitUntil } from "../support/wait.mjs";

const GATE = { id: "ask", kind: "gate", prompt: "Ship it?", output: { kind: "choice", labels: ["ship it", "no"] } };

/** Runs a shell command on a terminal. Each of `replies` is `[text to wait for, keys to type]`. */
async function onTerminal(box, command, ...replies) {
  const env = { ...box.env, NO_COLOR: "1", PATH: `${dirname(binary)}:${box.env.PATH}` };
  const child = spawn("script", ["-qefc", `exec ${command}`, "/dev/null"], { cwd: box.dir, env, timeout: 60_000 });
  const closed = once(child, "close");
  let shown = "";
  child.stdout.setEncoding("utf8").on("data", (text) => {
    shown += text.replaceAll("\r", "");
  });
  for (const [awaited, keys] of replies) {
    await waitUntil(() => shown.includes(awaited));
    child.stdin.write(keys);
  }
  const [status] = await closed;
  return { status, shown };
}

function suggestion({ shown }) {
  return shown.match(/algal .*/)[0];
}

function boxWithGate(t) {
  const box = sandbox(t);
  box.write("gate.json", organism("gate", [GATE]));
  return box;
}

test("a gate asks again until it gets a label or its number", async (t) => {
  const replies = [
    ["Your answer", "yes\n"],
    ["Type one of", "2\n"],
  ];
  const { status, shown } = await onTerminal(boxWithGate(t), "algal run gate.json", ...replies);
  assert.equal(status, 0, shown);
  assert.match(shown, /^no\ncomplete/m);
});

test("Ctrl-C at a gate keeps the run, and the command that is shown goes on with it", async (t) => {
  const box = boxWithGate(t);
  const stopped = await onTerminal(box, "algal run gate.json --dir 'my store'", ["Your answer", "\x03"]);
  assert.equal(stopped.status, 1, stopped.shown);
  const resumed = await onTerminal(box, suggestion(stopped), ["Your answer", "ship it\n"]);
  assert.equal(resumed.status, 0, resumed.shown);
});

test("the command that is shown resumes on the same executor, and not on the default", async (t) => {
  const box = sandbox(t);
  writeAsk(box);
  const executor = "'cat >/dev/null; cat answer || exit 75'";
  const stopped = await onTerminal(box, `algal run ask.json --args args.json --executor-cmd ${executor}`);
  box.write("answer", '"from the same command"');
  assert.match((await onTerminal(box, suggestion(stopped))).shown, /^from the same command\ncomplete/m);
});

test("each command that a process shows can be pasted as it is", async (t) => {
  const box = boxWithGate(t);
  const created = await onTerminal(box, "algal process create p gate.json --dir 'my store'");
  const waiting = await onTerminal(box, suggestion(created), ["Your answer", "\n"]);
  const answered = await onTerminal(box, suggestion(waiting));
  assert.match((await onTerminal(box, suggestion(answered))).shown, /^p complete.*\nship it$/m);
});

test("a run whose receipt goes to a file says why it is suspended", async (t) => {
  const { status, shown } = await onTerminal(boxWithGate(t), "algal run gate.json </dev/null >receipt.json");
  assert.deepEqual([status, shown], [1, 'suspended: gate "ask" is waiting for a person\n']);
});
