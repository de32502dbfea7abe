// Each real agent behind `algal acp`: an edit, a cancel during a command, and a reload after SIGKILL.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { test } from "node:test";
import { sandbox } from "../support/algal.mjs";
import { openEditor } from "../support/editor.mjs";
import { isRunning, waitUntil } from "../support/wait.mjs";
import { realAgent, selectedAgents } from "./agents.mjs";

/** The command lines of the live processes that have the sandbox's home folder in their environment. */
function processesOf(box) {
  return readdirSync("/proc").flatMap((pid) => {
    try {
      const isOurs = readFileSync(`/proc/${pid}/environ`).includes(`HOME=${box.home}\0`) && isRunning(pid);
      return isOurs ? readFileSync(`/proc/${pid}/cmdline`, "utf8").replaceAll("\0", " ").trim() : [];
    } catch {
      return [];
    }
  });
}

for (const name of selectedAgents)
  test(`${name} works in an editor session, through a cancel and a kill`, async (t) => {
    const box = sandbox(t);
    box.write("greeting.txt", "helo\n");
    execFileSync("git", ["init", "-q"], { cwd: box.dir, env: box.env });
    const { model, flags, env } = await realAgent(t, box, name);
    const editor = await openEditor(t, box, { args: flags, env });
    const session = await editor.newSession();

    model.play([{ edit: box.path("greeting.txt"), from: "helo", to: "hello" }, { say: "Fixed it." }]);
    const turn = await session.prompt("Fix the greeting, and remember the word walrus");
    assert.deepEqual([turn.stopReason, turn.outcome], ["end_turn", "complete"]);
    assert.match(turn.text, /Fixed it\./);
    assert.equal(box.read("greeting.txt"), "hello\n");
    assert.equal(editor.calls("session/request_permission").length, 1);
    const options = editor.updates(session.id).findLast((update) => update.configOptions).configOptions;
    assert.ok(options.some(({ id, category }) => id.startsWith("agent:") && category === "mode"));

    model.play([{ run: "touch started && sleep 601; true" }]);
    const asked = session.prompt("Run the slow thing");
    await waitUntil(() => processesOf(box).includes("sleep 601"), "the command");
    await session.cancel();
    assert.equal((await asked).stopReason, "cancelled");
    await waitUntil(() => !processesOf(box).includes("sleep 601"), "the end of the command");
    model.play([{ say: "Still here." }]);
    assert.match((await session.prompt("Are you there?")).text, /Still here\./);

    await editor.kill();
    await waitUntil(() => processesOf(box).length === 0, "the end of the agent");
    const loaded = await (await openEditor(t, box, { args: flags, env })).loadSession(session.id);
    model.play([{ say: "I remember." }]);
    assert.match((await loaded.prompt("Which word?")).text, /I remember\./);
    assert.match(model.requests.at(-1), /walrus/);
    assert.doesNotMatch(model.requests.at(-1), /<earlier>|u003cearlier/, "the agent should restore its own session");
    await loaded.editor.quit();
    assert.deepEqual(processesOf(box), []);
  });
