import assert from "node:assert/strict";
import { test } from "node:test";
import { sandbox } from "../../support/algal.mjs";
import { call, openAssistant } from "../../support/assistant.mjs";
import { openEditor } from "../../support/editor.mjs";
import { assertValid } from "../../support/schema.mjs";
import { waitUntil } from "../../support/wait.mjs";

const PNG = Buffer.from("\x89PNG\r\n\x1a\n and so on", "latin1");

function storedReceipt(box, { receiptRef }) {
  return box.readJson(`${box.algalHome}/runs/${receiptRef.slice("sha256:".length)}.json`);
}

test("the model gets real messages, native tools and the project's AGENTS.md", async (t) => {
  const { box, model, replies, session, seen } = await openAssistant(t);
  box.write("AGENTS.md", "\uFEFFIndent with tabs.");
  box.write("a.txt", "text of a");
  replies.push({ text: "Let me look.", ...call("fs.read", { path: "a.txt" }) }, "It says a.");
  assert.match((await session.prompt("What is in a.txt?")).text, /^Let me look\.\s*It says a\.$/);
  const second = await session.prompt("And then?");

  const [system, ...rest] = seen();
  assert.match(system.content, /AGENTS\.md:\n\nIndent with tabs\./);
  assert.deepEqual(
    rest.map(({ role, content }) => [role, content]),
    [
      ["user", "What is in a.txt?"],
      ["assistant", "Let me look."],
      ["tool", "text of a"],
      ["assistant", "It says a."],
      ["user", "And then?"],
    ],
  );
  assert.equal(model.requests[0].body.tools.length, 9);
  assertValid("conversation", storedReceipt(box, second).args.turn.conversation);
});

test("images reach the model from a prompt and from a file, however large for a port", async (t) => {
  const { box, session, seen, use } = await openAssistant(t);
  const urls = () => seen().flatMap(({ content }) => [content].flat().flatMap((part) => part?.image_url?.url ?? []));
  const data = Buffer.concat([PNG, Buffer.alloc(400_000, 7)]).toString("base64");
  await session.prompt([
    { type: "text", text: "Look" },
    { type: "image", mimeType: "image/png", data },
  ]);
  assert.deepEqual(urls(), [`data:image/png;base64,${data}`]);
  box.write("shot.JPG", PNG);
  await use("fs.read", { path: "shot.JPG" });
  assert.equal(urls().at(-1), `data:image/png;base64,${PNG.toString("base64")}`);
});

test("a turn goes on past the bounds on turns, calls and context", async (t) => {
  const { box, replies, session, seen } = await openAssistant(t);
  for (let n = 0; n < 70; n++) {
    box.write(`${n}.txt`, `file ${n}\n${"filler\n".repeat(n < 20 ? 4000 : 1)}`);
    replies.push(call("fs.read", { path: `${n}.txt` }));
  }
  const turn = await session.prompt("Read them all");
  assert.deepEqual([turn.stopReason, turn.outcome, turn.text], ["end_turn", "complete", "Done."]);
  assert.deepEqual(
    turn.toolCalls.map(({ title, status }) => `${title} ${status}`),
    Array.from({ length: 70 }, (_, n) => `Read ${n}.txt completed`),
  );
  assert.equal(seen()[1].content, "Read them all");
  assert.match(seen().at(-1).content, /^file 69/);
  assert.ok(box.ok(["verify", turn.receiptRef, "--dir", box.algalHome]).ok);
});

test("calls that a model makes at once all run, even across two runs", async (t) => {
  const { box, replies, session, model } = await openAssistant(t);
  const calls = Array.from({ length: 20 }, (_, n) => call("shell.run", { command: `echo ${n} >>log` }).calls[0]);
  replies.push({ text: "All of these.", calls });
  await session.prompt("Count");
  assert.equal(box.read("log"), Array.from({ length: 20 }, (_, n) => `${n}\n`).join(""));
  assert.equal(model.requests.length, 2);
});

test("a model that never stops calling tools is stopped, and can be told to go on", async (t) => {
  const { replies, session } = await openAssistant(t);
  replies.push(...Array(512).fill(call("fs.list")));
  const turn = await session.prompt("Loop");
  assert.equal(turn.stopReason, "max_turn_requests");
  assert.doesNotMatch(turn.text, /maxTurns/);
  assert.equal((await session.prompt("Go on")).text, "Done.");
});

test("an answer that the model had to cut short is kept, and said to be so", async (t) => {
  const { replies, session, seen } = await openAssistant(t);
  replies.push({ text: "The first half", finish: "length" });
  assert.equal((await session.prompt("Write")).stopReason, "max_tokens");
  await session.prompt("Go on");
  assert.match(JSON.stringify(seen()), /The first half/);
});

test("a wrong call is explained to the model, but not for ever", async (t) => {
  const { replies, session, seen, model } = await openAssistant(t);
  replies.push(call("no.such"), call("fs.read", { file: "a" }), call("fs.list", "{oops"), call("fs.read", { path: 1 }));
  assert.equal((await session.prompt("Try")).text, "Done.");
  const results = seen().filter(({ role }) => role === "tool");
  assert.equal(results.length, 4);
  assert.match(results[0].content, /Not run: there is no such tool/);
  assert.match(results[1].content, /undeclared input file/);
  assert.match(results[2].content, /not a JSON object/);

  const before = model.requests.length;
  replies.push(...Array(20).fill(call("no.such")));
  await session.prompt("Try again").catch(() => {});
  assert.equal(model.requests.length - before, 5);
});

test("old messages leave the window and are reached through a tool", async (t) => {
  const { session, seen, use } = await openAssistant(t);
  await session.prompt(`${"a".repeat(200_000)} The password is Swordfish. ${"z".repeat(200_000)}`);
  assert.match(seen().at(-1).content, /^a+\n\[\.\.\. cut; the history tool has all of message 1 \.\.\.\]\nz+$/);
  for (let n = 0; n < 8; n++) await session.prompt(`${n} ${"filler ".repeat(5000)}`);
  assert.doesNotMatch(JSON.stringify(seen()), /aaaa/);
  assert.match(seen()[0].content, /The history tool finds and reads them/);

  const found = await use("history.read", { query: "swordFISH" });
  const [, offset] = found.text.match(/^\[message 1, offset (\d+)\] a+ The password is Swordfish\./);
  const { text } = await use("history.read", { from: 1, offset: Number(offset) });
  assert.match(text, /Swordfish\. z+\n\[Truncated\. Go on with from 1 and offset \d+\.\]$/);
});

test("a model with a small context gets a smaller window", async (t) => {
  const { replies, session, seen } = await openAssistant(t);
  for (let n = 0; n < 4; n++) await session.prompt(`${n} ${"filler ".repeat(2000)}`);
  const tooLong = { status: 400, error: { code: "context_length_exceeded", message: "maximum context length" } };
  replies.push(...Array(9).fill(({ messages }) => (JSON.stringify(messages).length > 10_000 ? tooLong : "Fits.")));
  assert.equal((await session.prompt("Still there?")).text, "Fits.");
  assert.equal(seen().at(-1).content, "Still there?");
});

test("after a kill in a later run, /resume repeats no command", async (t) => {
  const box = sandbox(t);
  const { replies, session, editor, model } = await openAssistant(t, { box });
  for (let n = 0; n < 18; n++) replies.push(call("shell.run", { command: `echo ${n} >>log` }));
  replies.push(() => void editor.kill());
  await assert.rejects(session.prompt("Count"));

  const again = await (await openEditor(t, box, { args: model.flags })).loadSession(session.id);
  assert.match((await again.prompt("/resume")).text, /Done\./);
  assert.equal(box.read("log"), Array.from({ length: 18 }, (_, n) => `${n}\n`).join(""));
  await again.prompt("How many?");
  assert.equal(model.requests.at(-1).body.messages.filter(({ role }) => role === "tool").length, 18);
});

test("an image that the model refuses fails no turn, and is not sent again", async (t) => {
  const { box, replies, session, model } = await openAssistant(t);
  const image = { type: "image", mimeType: "image/png", data: PNG.toString("base64") };
  const sentImages = () => model.requests.map(({ body }) => JSON.stringify(body).includes("image_url"));
  replies.push({ status: 400 });
  assert.match((await session.prompt([{ type: "text", text: "See" }, image])).text, /Done.*refused the images/s);
  assert.equal((await session.prompt("Go on")).text, "Done.");
  assert.deepEqual(sentImages(), [true, false, false]);

  box.write("a.png", PNG);
  replies.push(call("fs.read", { path: "a.png" }), { status: 400 }, { status: 400 });
  await assert.rejects(session.prompt("Look"), /HTTP 400/);
  await session.prompt("It was not the image");
  assert.deepEqual(sentImages().slice(3), [false, true, false, true]);
});

test("/resume tells the model of an earlier mistake only once", async (t) => {
  const { box, replies, session, editor, model, seen } = await openAssistant(t);
  replies.push(call("no.such"), () => void editor.kill());
  await assert.rejects(session.prompt("Try"));
  const again = await (await openEditor(t, box, { args: model.flags })).loadSession(session.id);
  await again.prompt("/resume");
  await again.prompt("And?");
  assert.equal(seen().filter(({ role }) => role === "tool").length, 1);
});

test("the model is told that a turn was cancelled, so that it does not take it up again", async (t) => {
  const { replies, session, seen } = await openAssistant(t);
  replies.push(() => void session.cancel());
  assert.equal((await session.prompt("Delete it all")).stopReason, "cancelled");
  await session.prompt("What time is it?");
  assert.match(seen().at(-2).content, /Cancelled by the user/);
});

test("/resume goes on after a cancelled command, with the prompt that it resumes", async (t) => {
  const { box, replies, session, seen } = await openAssistant(t);
  replies.push(call("shell.run", { command: "echo ran >>log; sleep 600" }));
  const asked = session.prompt("Build it");
  await waitUntil(() => box.exists("log"));
  await session.cancel();
  await asked;
  await session.prompt("/diff");
  const turn = await session.prompt("/resume");
  assert.deepEqual([turn.outcome, turn.text, box.read("log")], ["complete", "Done.", "ran\n"]);
  assert.match(seen().find(({ role }) => role === "tool").content, /cancelled/);
  assert.match(seen().at(-1).content, /Carry on.*Build it$/s);
});
