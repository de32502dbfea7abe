// An editor session on the built-in assistant, with a model that does as the test says.
import { sandbox } from "./algal.mjs";
import { openEditor } from "./editor.mjs";
import { modelServer } from "./model.mjs";

/** A model's reply that calls one tool, such as `call("fs.read", {path})`. */
export function call(tool, inputs = {}) {
  return { calls: [{ name: `${tool.replace(".", "_")}_v1`, arguments: inputs }] };
}

/**
 * `options` are those of `openEditor`, with `box` and `session` (params of `session/new`). The model gives what is in
 * `replies`, in turn, and then "Done."
 */
export async function openAssistant(t, { box = sandbox(t), session: params, args = [], ...options } = {}) {
  const replies = [];
  const model = await modelServer(t, (...request) => {
    const next = replies.shift() ?? "Done.";
    return typeof next === "function" ? next(...request) : next;
  });
  const editor = await openEditor(t, box, { args: [...model.flags, ...args], ...options });
  const session = await editor.newSession(params);
  const seen = () => model.requests.at(-1).body.messages;

  /** Takes a turn in which the model calls one tool. Gives what it got back as `text`, and the editor's `shown` call. */
  async function use(tool, inputs) {
    replies.push(call(tool, inputs));
    const turn = await session.prompt(`use ${tool}`);
    return { turn, text: seen().findLast(({ role }) => role === "tool").content, shown: turn.toolCalls.at(-1) };
  }
  const questions = () => editor.calls("session/request_permission");
  return { box, model, replies, editor, session, seen, use, questions };
}
