// An editor for tests: the official ACP SDK talks to `algal acp`, and every frame that the agent sends is checked
// against the SDK's schema. A frame that does not fit fails the test.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { client } from "@agentclientprotocol/sdk";
import Ajv from "ajv/dist/2020.js";
import { root } from "./algal.mjs";

const schema = JSON.parse(readFileSync(join(root, "node_modules/@agentclientprotocol/sdk/schema/v1/schema.json")));
const ajv = new Ajv({ strict: false, validateFormats: false, inlineRefs: false, code: { optimize: false } });
ajv.addSchema({ $defs: schema.$defs }, "acp", undefined, false);

function definitionOf(method, isResult) {
  const fits = ([name, definition]) => definition["x-method"] === method && name.endsWith("Response") === isResult;
  return Object.entries(schema.$defs).find(fits)?.[0];
}

/** Why a frame from the agent is not valid ACP, or null. `method` is that of the request that a response answers. */
export function frameError(frame, method) {
  const [name, value] =
    "method" in frame
      ? [definitionOf(frame.method, false), frame.params]
      : "error" in frame
        ? ["Error", frame.error]
        : [definitionOf(method, true), frame.result];
  const validate = name && ajv.getSchema(`acp#/$defs/${name}`);
  if (frame.jsonrpc === "2.0" && validate?.(value)) return null;
  return `${name}: ${ajv.errorsText(validate?.errors?.slice(0, 3))} in ${JSON.stringify(frame).slice(0, 1000)}`;
}

/** An answer to `session/request_permission`: the option with this id or, failing that, of this kind. */
export function choose(wanted) {
  return ({ options }) => {
    const option = options.find(({ optionId }) => optionId === wanted) ?? options.find(({ kind }) => kind === wanted);
    assert.ok(option, `no option ${wanted} in ${JSON.stringify(options)}`);
    return { outcome: { outcome: "selected", optionId: option.optionId } };
  };
}

/** The text of the chunks of one kind. */
export function textOf(updates, kind = "agent_message_chunk") {
  return updates.map((update) => (update.sessionUpdate === kind ? (update.content.text ?? "") : "")).join("");
}

/** Each tool call as it stands after all its updates. */
export function toolCallsOf(updates) {
  const calls = new Map();
  for (const update of updates.filter(({ toolCallId }) => toolCallId))
    calls.set(update.toolCallId, { ...calls.get(update.toolCallId), ...update });
  return [...calls.values()];
}

const SERVED = Object.entries(schema.$defs)
  .filter(([name, definition]) => definition["x-side"] === "client" && name.endsWith("Request"))
  .map(([, definition]) => definition["x-method"]);

class Editor {
  /** Every frame from the agent, in order. */
  frames = [];
  /** Answers to the agent's requests, by method; a test may change them at any time. */
  handlers;
  problems = [];
  #box;
  #agent;
  #methods = new Map();
  #watchers = new Set();

  constructor(box, { args = [], env, handlers = {} }) {
    this.#box = box;
    this.handlers = { "session/request_permission": choose("allow_once"), ...handlers };
    this.child = box.start(["acp", ...args], { env });
    const app = client({ name: "test" }).onNotification("session/update", () => {});
    for (const method of SERVED) app.onRequest(method, ({ params }) => this.handlers[method](params));
    this.#agent = app.connect(this.#stream()).agent;
  }

  #stream() {
    const lines = createInterface({ input: this.child.stdout });
    const readable = new ReadableStream({
      start: (controller) => {
        lines.on("line", (line) => {
          const frame = this.#receive(line);
          if (frame && frame.id !== null) controller.enqueue(frame);
        });
        lines.on("close", () => controller.close());
      },
    });
    const write = (frame) => {
      if (frame.method && "id" in frame) this.#methods.set(frame.id, frame.method);
      this.child.stdin.write(`${JSON.stringify(frame)}\n`);
    };
    return { readable, writable: new WritableStream({ write }) };
  }

  #receive(line) {
    let frame;
    try {
      frame = JSON.parse(line);
    } catch {
      if (!this.child.killed) this.problems.push(`not JSON: ${line.slice(0, 1000)}`);
      return null;
    }
    const problem = frameError(frame, this.#methods.get(frame.id));
    if (problem) this.problems.push(problem);
    this.frames.push(frame);
    for (const watcher of this.#watchers) watcher(frame);
    return frame;
  }

  /** Resolves to the result, or rejects with an error that has the JSON-RPC `code`, `message` and `data`. */
  request(method, params = {}) {
    return this.#agent.request(method, params);
  }

  notify(method, params) {
    return this.#agent.notify(method, params);
  }

  /** The first frame at or after index `from` that fits, whether it has come or is yet to. */
  waitFor(fits, from = 0) {
    const { promise, resolve, reject } = Promise.withResolvers();
    const watcher = (frame) => fits(frame) && resolve(frame);
    this.frames.slice(from).forEach(watcher);
    this.#watchers.add(watcher);
    this.child.done.then((result) => reject(new Error(`the agent ended before ${fits}\n${result.stderr}`)));
    return promise.finally(() => this.#watchers.delete(watcher));
  }

  /** The `update`s of a session, from frame index `from` on. */
  updates(sessionId, from = 0) {
    const isUpdate = ({ method, params }) => method === "session/update" && params.sessionId === sessionId;
    return this.frames.slice(from).flatMap((frame) => (isUpdate(frame) ? [frame.params.update] : []));
  }

  /** The params of the agent's requests with this method. */
  calls(method) {
    return this.frames.flatMap((frame) => (frame.method === method ? [frame.params] : []));
  }

  async #open(method, params) {
    const from = this.frames.length;
    const result = await this.request(method, { cwd: this.#box.dir, mcpServers: [], ...params });
    const id = result.sessionId ?? params.sessionId;
    const isCommands = (frame) => frame.params?.sessionId === id && frame.params.update?.availableCommands;
    await this.waitFor(isCommands, from);
    return new Session(this, id, result, this.updates(id, from));
  }

  newSession(params) {
    return this.#open("session/new", params);
  }

  /** The session's `replay` holds the updates that loading it sent. */
  loadSession(sessionId, params) {
    return this.#open("session/load", { sessionId, ...params });
  }

  resumeSession(sessionId, params) {
    return this.#open("session/resume", { sessionId, ...params });
  }

  /** Closes the agent's input, as an editor does on quitting, and gives how it ended. */
  quit() {
    this.child.stdin.end();
    return this.child.done;
  }

  kill(signal = "SIGKILL") {
    this.child.kill(signal);
    return this.child.done;
  }
}

class Session {
  constructor(editor, id, result, replay) {
    Object.assign(this, { editor, id, result, replay });
  }

  /** The commands last advertised. */
  get commands() {
    return this.editor.updates(this.id).findLast((update) => update.availableCommands).availableCommands;
  }

  request(method, params) {
    return this.editor.request(method, { sessionId: this.id, ...params });
  }

  /** Sends text or content blocks. Gives `{stopReason, outcome, receiptRef, text, toolCalls, updates}`. */
  async prompt(content) {
    const from = this.editor.frames.length;
    const prompt = typeof content === "string" ? [{ type: "text", text: content }] : content;
    const { stopReason, _meta } = await this.request("session/prompt", { prompt });
    const updates = this.editor.updates(this.id, from);
    return { stopReason, ..._meta?.algal, text: textOf(updates), toolCalls: toolCallsOf(updates), updates };
  }

  cancel() {
    return this.editor.notify("session/cancel", { sessionId: this.id });
  }
}

/**
 * Starts `algal acp` in a sandbox and initializes it. `options` may hold `args`, `env`, `capabilities` and `handlers`,
 * which allow every permission once unless they say otherwise. Pass `initialize: false` to do that yourself.
 */
export async function openEditor(t, box, { capabilities = {}, initialize = true, ...options } = {}) {
  const editor = new Editor(box, options);
  t?.after(() => assert.deepEqual(editor.problems, []));
  if (initialize)
    editor.info = await editor.request("initialize", { protocolVersion: 1, clientCapabilities: capabilities });
  return editor;
}
