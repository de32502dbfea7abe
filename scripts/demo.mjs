// `make demo`: one real editor session, with a SIGKILL in the middle. It needs no key and no network.
import assert from "node:assert/strict";
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { styleText } from "node:util";
import { root, sandbox } from "../tests/support/algal.mjs";
import { choose, openEditor, textOf, toolCallsOf } from "../tests/support/editor.mjs";

const examples = join(root, "examples");
const [{ ticket }] = Object.values(JSON.parse(readFileSync(join(examples, "support-desk.args.json"))));

let steps = 0;
const step = (text) => console.log(styleText("bold", `\n${++steps}. ${text}`));

function show(who, colour, text) {
  const lines = text
    .replaceAll(/^```.*\n?|\*\*/gm, "")
    .split("\n")
    .filter(Boolean);
  console.log(`   ${styleText(colour, who.padEnd(8))}${lines.join(`\n${" ".repeat(11)}`)}`);
}

function showUpdates(updates) {
  for (const { title, status, content } of toolCallsOf(updates).filter(({ kind }) => kind === "think")) {
    show("cell", "dim", `${title}, ${status} with a scripted answer:\n${content[0].content.text}`);
  }
  if (textOf(updates)) show("algal", "green", textOf(updates));
}

function startAgent(box, responses, onGate) {
  const handlers = { "session/request_permission": onGate };
  return openEditor(null, box, { args: ["--organisms", examples, "--responses", responses], handlers });
}

async function send(session, text) {
  show("you", "cyan", text);
  const turn = await session.prompt(text);
  showUpdates(turn.updates);
  return turn;
}

using box = sandbox();
console.log("This drives `algal acp` through the official ACP SDK, as an editor would.");
console.log("The model's answers are scripted in examples/support-desk.responses.json, and this script answers the");
console.log("gate in your place. The agent, the kill and the receipts are real.");

step("An organism is a slash command. This one sorts a ticket, drafts a reply and asks before releasing it.");
const gate = Promise.withResolvers();
const first = await startAgent(box, join(examples, "support-desk.responses.json"), (request) => {
  gate.resolve(request);
  return new Promise(() => {});
});
const { id } = await first.newSession();
show("you", "cyan", `/support-desk ${ticket}`);
const prompt = [{ type: "text", text: `/support-desk ${ticket}` }];
const ended = first.request("session/prompt", { sessionId: id, prompt }).catch((error) => error);
const { toolCall, options } = await Promise.race([gate.promise, ended]);
assert.ok(toolCall, "the turn ended before its gate");
showUpdates(first.updates(id));
show(
  "gate",
  "yellow",
  `${toolCall.title}\n${toolCall.content[0].content.text}\n${options.map(({ name }) => `[${name}]`).join(" ")}`,
);

step("While the gate is open, the agent is killed.");
show("kill", "red", `pid ${first.child.pid} ended by ${(await first.kill()).signal}`);

step("A new agent loads the session. It has no scripted answers, so asking the model again would fail the run.");
const second = await startAgent(box, box.write("no-answers.json", {}), (request) => {
  show("gate", "yellow", `${request.toolCall.title} [approve]`);
  return choose("approve")(request);
});
const session = await second.loadSession(id);
show("you", "cyan", textOf(session.replay, "user_message_chunk"));
showUpdates(session.replay);

step("The turn goes on from the gate.");
const { outcome, receiptRef } = await send(session, "/resume");
assert.equal(outcome, "complete");
show("receipt", "dim", receiptRef);

step("The session replays against its receipts.");
assert.equal((await send(session, "/verify")).outcome, "complete");
(await second.quit()).expect(0);

step("So does its export, once the store is gone.");
show("$", "dim", `algal session export ${id} --out session.json`);
box.ok(["session", "export", id, "--out", "session.json"]);
rmSync(box.algalHome, { recursive: true });
show("$", "dim", "algal process verify-evidence session.json");
const report = box.ok(["process", "verify-evidence", "session.json"]);
show("algal", "green", `ok: ${report.ok}, runs: ${report.runs.length}, status: ${report.runs[0].status}`);

assert.deepEqual([...first.problems, ...second.problems], []);
console.log("\nTo use it in your editor, see docs/editor.md.");
