import assert from "node:assert/strict";
import { test } from "node:test";
import { sandbox } from "../../support/algal.mjs";
import { digest } from "../../support/canonical.mjs";
import { onBothStores, postgresForFile } from "../../support/postgres.mjs";
import { hex, send, waiter } from "../../support/processes.mjs";
import { assertValid } from "../../support/schema.mjs";

const storeTest = onBothStores(await postgresForFile());
const key = (digit) => ["--idempotency-key", `sha256:${digit.repeat(64)}`];
const receive = (box, mailbox, flags = []) => box.ok(["mailbox", "receive", mailbox.receive, ...flags]);
const assertEmpty = (box, mailbox) => box.fails(["mailbox", "receive", mailbox.receive], "EFFECT_SUSPENDED");
const sendFails = (box, handle, input, code, flags = []) =>
  box.fails(["mailbox", "send", handle, "-", ...flags], code, { input });

test("a mailbox is made once, and its handles are the digests of their records", (t) => {
  const box = sandbox(t);
  const mailbox = assertValid("mailbox", box.ok(["mailbox", "create", "desk"]));
  assert.deepEqual([mailbox.maxMessages, mailbox.maxMessageBytes], [64, 65536]);
  assert.deepEqual(box.ok(["mailbox", "create", "desk"]), mailbox);
  box.fails(["mailbox", "create", "desk", "--max-messages", "2"], "PARSE_FAILED");
  box.fails(["mailbox", "create", "Desk"], "PARSE_FAILED");
  assert.deepEqual(box.ok(["mailbox", "list"]), { dir: ".algal/mailboxes", mailboxes: [mailbox] });

  const { handle, revoked, ...identity } = box.readJson(`.algal/capabilities/${mailbox.send.slice(-64)}.json`);
  assert.deepEqual([handle, revoked], [`cap:mailbox-send:${digest(identity)}`, false]);
});

storeTest("messages come in the order sent, and a key makes a send or a receive safe to repeat", (box) => {
  const mailbox = box.ok(["mailbox", "create", "desk"]);
  send(box, mailbox, "first", key("9"));
  const { id } = send(box, mailbox, { n: 1 }, key("0"));
  assert.equal(id, "sha256:93edf9edf12fe4b56f3836593791b2e56dd0bf394823a3d97936d37fe314072c");
  send(box, mailbox, "last", key("5"));
  assert.deepEqual(send(box, mailbox, { n: 1 }, key("0")), { id });
  sendFails(box, mailbox.send, '{"n":2}', "DIGEST_MISMATCH", key("0"));

  assert.equal(receive(box, mailbox).message, "first");
  for (let times = 0; times < 2; times++) assert.deepEqual(receive(box, mailbox, key("a")), { id, message: { n: 1 } });
  assert.equal(receive(box, mailbox).message, "last");
  assert.deepEqual(send(box, mailbox, { n: 1 }, key("0")), { id });
  assert.equal(assertEmpty(box, mailbox).message, 'mailbox "desk" is empty');
});

storeTest("bounds, rights and revocation are enforced", (box) => {
  const mailbox = box.ok(["mailbox", "create", "small", "--max-messages", "1", "--max-message-bytes", "4"]);
  sendFails(box, mailbox.send, "12345", "BUDGET_EXHAUSTED");
  send(box, mailbox, 1234);
  sendFails(box, mailbox.send, "1", "MAILBOX_FULL");
  sendFails(box, mailbox.receive, "1", "TYPE_MISMATCH");
  sendFails(box, "small", "1", "TYPE_MISMATCH");
  sendFails(box, mailbox.receive.replace("receive", "send"), "1", "CAPABILITY_DENIED");
  sendFails(box, `cap:mailbox-send:sha256:${"0".repeat(64)}`, "1", "CAPABILITY_DENIED");

  assert.deepEqual(box.ok(["mailbox", "revoke", mailbox.send]), { handle: mailbox.send, revoked: true });
  box.fails(["mailbox", "revoke", mailbox.send], "CAPABILITY_DENIED");
  box.ok(["mailbox", "create", "small", "--max-messages", "1", "--max-message-bytes", "4"]);
  assert.equal(receive(box, mailbox).message, 1234);
  sendFails(box, mailbox.send, "1", "CAPABILITY_DENIED");
});

test("a message that was changed in the store is not delivered", (t) => {
  const box = sandbox(t);
  const mailbox = box.ok(["mailbox", "create", "desk"]);
  send(box, mailbox, "deny", key("0"));
  const file = `.algal/mailboxes/desk/messages/${"0".repeat(64)}.json`;
  box.write(file, box.read(file).replace("deny", "okay"));
  box.fails(["mailbox", "receive", mailbox.receive], "DIGEST_MISMATCH");
});

storeTest("each plain run receives the next message", (box) => {
  const mailbox = box.ok(["mailbox", "create", "desk"]);
  const run = [
    "run",
    box.write("waiter.json", waiter()),
    "--args",
    box.write("args.json", { in: { box: mailbox.receive } }),
  ];
  for (const value of [1, 2]) send(box, mailbox, value);
  for (const value of [1, 2]) assert.equal(box.ok(run).cells.wait.outputs.message, value);
  assert.deepEqual(box.run(run).expect(1).json.effects[0].wake, [mailbox.receive]);
});

storeTest("16 racing senders and 16 racing receivers pass each message once", async (box) => {
  const mailbox = box.ok(["mailbox", "create", "desk"]);
  const numbers = Array.from({ length: 16 }, (_, index) => index);
  const race = (command) =>
    Promise.all(numbers.map((index) => box.runAsync(["mailbox", ...command], { input: `${index}` })));
  for (const result of await race(["send", mailbox.send, "-"])) result.expect(0);
  const received = (await race(["receive", mailbox.receive])).map((result) => result.expect(0).json.message);
  assert.deepEqual(
    received.sort((a, b) => a - b),
    numbers,
  );
  assertEmpty(box, mailbox);
});

storeTest("an event becomes one message when it is due and there is room, unless it is cancelled first", (box) => {
  const mailbox = box.ok(["mailbox", "create", "desk", "--max-messages", "1"]);
  const post = (id, ...flags) => [
    "mailbox",
    "post",
    mailbox.send,
    "-",
    "--source",
    "ci",
    "--delivery-id",
    id,
    ...flags,
  ];
  const statusOf = ({ eventId }) => box.ok(["mailbox", "event", eventId]).status;
  const event = box.ok(post("build 7", "--at", "1"), { input: '"green"' });
  const { eventId } = event;
  assert.equal(eventId, digest({ contract: "algal.host-event.v1", source: "ci", deliveryId: "build 7" }));
  assertValid("host-event", box.readJson(`.algal/host-events/events/${hex(eventId)}.json`));
  box.fails(post("build 7", "--at", "1"), "DIGEST_MISMATCH", { input: '"red"' });
  box.fails(post("far", "--at", `${Date.now() + 31 * 86_400_000}`), "BUDGET_EXHAUSTED", { input: "1" });
  const later = box.ok(post("later", "--after", "3600"), { input: "1" });
  const dropped = box.ok(post("dropped"), { input: "1" });
  assert.equal(box.ok(["mailbox", "cancel", dropped.eventId]).status, "cancelled");

  send(box, mailbox, "in the way");
  box.ok(["process", "schedule"]);
  assert.equal(box.run(["mailbox", "cancel", eventId]).expect(1).json.status, "sending");
  receive(box, mailbox);
  box.ok(["process", "schedule"]);
  assert.deepEqual(receive(box, mailbox).message, {
    contract: "algal.host-message.v1",
    eventId,
    payload: "green",
    timer: eventId,
  });

  box.ok(post("build 7", "--at", "1"), { input: '"green"' });
  box.ok(["process", "schedule"]);
  assertEmpty(box, mailbox);
  assert.deepEqual([event, later, dropped].map(statusOf), ["delivered", "pending", "cancelled"]);
});
