// Programs as slash commands, with the editor's real tools on a real repository.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { root, sandbox } from "../../support/algal.mjs";
import { choose, openEditor } from "../../support/editor.mjs";
import { program } from "./programs.mjs";

async function openExample(t, id, responses) {
  const box = sandbox(t);
  const git = (...args) => execFileSync("git", args, { cwd: box.dir, env: box.env, encoding: "utf8" });
  box.write("../home/.gitconfig", "[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n");
  box.write(`organisms/${id}.algal`, readFileSync(join(root, `examples/${id}.algal`)));
  box.write("cart.js", "old\n");
  git("init");
  git("add", ".");
  git("commit", "-m", "Start");
  const editor = await openEditor(t, box, { args: ["--responses", box.write("../responses.json", responses)] });
  const answer = (label) => {
    editor.handlers["session/request_permission"] = (params) =>
      choose(params.options.some(({ optionId }) => optionId === label) ? label : "allow_once")(params);
  };
  return { box, git, answer, session: await editor.newSession() };
}

test("a new file is a command at once, a change to its import is seen, and a failure names its line", async (t) => {
  const box = sandbox(t);
  const session = await (await openEditor(t, box)).newSession();
  const options = { parameters: "name: text", result: "text" };
  const writeChild = (body) => box.write("organisms/steps/word.algal", program(body, options));
  writeChild('return "Hello, " + name');
  box.write(
    "organisms/greet.algal",
    program("return call word using { name: name }", { ...options, before: 'import word from "./steps/word.algal"\n' }),
  );
  assert.equal((await session.prompt("/greet Ada")).text, "Hello, Ada");

  writeChild('return "Hi, " + nmae');
  assert.match((await session.prompt("/greet Ada")).text, /steps\/word.algal:3:19.*did you mean/s);
  writeChild("let broken = 1 / 0\n return name");
  assert.match(
    (await session.prompt("/greet Ada")).text,
    /At steps\/word.algal:3:16 \(broken\).*Called from greet.algal:4:10/s,
  );
});

test("/commit commits the message as it is, and only when it is approved", async (t) => {
  const message = "Fix $(touch owned) and 'quotes'";
  const { box, git, answer, session } = await openExample(t, "commit", { "b2-message": message });
  assert.match((await session.prompt("/commit")).text, /Nothing is staged/);
  box.write("cart.js", "new\n");
  git("add", ".");
  for (const [label, subject] of [
    ["deny", "Start"],
    ["approve", message],
  ]) {
    answer(label);
    assert.equal((await session.prompt("/commit")).outcome, "complete");
    assert.equal(git("log", "-1", "--format=%s").trim(), subject);
  }
  assert.equal(git("status", "--porcelain"), "");
});

test("/review-diff shows the panel the real diff", async (t) => {
  const responses = { "b3-bugs": "a", "b4-security": "b", "b5-clarity": "c", "b6-merged": "All clear." };
  const { box, session } = await openExample(t, "review-diff", responses);
  box.write("cart.js", "new\n");
  const turn = await session.prompt("/review-diff");
  assert.match(turn.text, /All clear\./);
  assert.match(JSON.stringify(box.ok(["inspect", turn.receiptRef, "--dir", box.algalHome]).cells), /b5-clarity/);
  assert.match(JSON.stringify(turn.toolCalls), /-old\\n\+new/);
});

test("/implement goes on until the check passes", async (t) => {
  const { box, answer, session } = await openExample(t, "implement", {
    "b1-plan": "Plan.",
    "b3-report": ["One.", "Two."],
  });
  box.write("Makefile", "test:\n\t@test -e tried || { touch tried; false; }\n");
  answer("approve");
  const turn = await session.prompt("/implement coupons");
  assert.match(turn.text, /Accepted\./);
  assert.equal(turn.toolCalls.filter(({ title }) => title.includes("make test")).length, 2);
});
