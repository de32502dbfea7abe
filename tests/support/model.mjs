// A model server on loopback that speaks OpenAI's chat completions.
//
//   const model = await modelServer(t, [{ calls: [{ name: "fs_read_v1", arguments: { path: "a" } }] }, "It says hi."]);
//   await box.runAsync(["run", "ask.json", ...model.flags]);
import { once } from "node:events";
import { createServer } from "node:http";
import { createServer as createTlsServer } from "node:https";
import { text as readText } from "node:stream/consumers";

const USAGE = { prompt_tokens: 11, completion_tokens: 7 };

export function event(data) {
  return `data: ${JSON.stringify(data)}\n\n`;
}

/** One event of a streamed reply. */
export function delta(members, finish = null) {
  return event({ model: "served", choices: [{ index: 0, delta: members, finish_reason: finish }], usage: null });
}

/** The events that end a streamed reply. */
export function ending(finish = "stop", usage = USAGE) {
  return `${delta({}, finish)}${event({ choices: [], usage })}data: [DONE]\n\n`;
}

function toolCalls(calls = []) {
  return calls.map(({ name, arguments: inputs = {}, ...rest }, index) => ({
    id: `call_${index}`,
    type: "function",
    function: { name, arguments: typeof inputs === "string" ? inputs : JSON.stringify(inputs) },
    ...rest,
  }));
}

async function stream(response, { pieces, reasoning, calls, finish, usage }) {
  response.writeHead(200, { "content-type": "text/event-stream" });
  response.write(delta({ role: "assistant", content: "", reasoning }));
  for await (const content of pieces) response.write(delta({ content }));
  for (const [index, { function: call, ...rest }] of toolCalls(calls).entries()) {
    const half = call.arguments.length >> 1;
    const first = { ...rest, index, function: { name: call.name, arguments: call.arguments.slice(0, half) } };
    response.write(delta({ tool_calls: [first] }));
    response.write(delta({ tool_calls: [{ index, function: { arguments: call.arguments.slice(half) } }] }));
  }
  response.end(ending(finish, usage));
}

async function whole(response, { pieces, reasoning, calls, finish, usage = USAGE }) {
  const content = (await Array.fromAsync(pieces)).join("");
  const message = { role: "assistant", content, reasoning, tool_calls: calls && toolCalls(calls) };
  const choices = [{ index: 0, message, finish_reason: finish }];
  await send(response, {}, { json: { model: "served", choices, usage } });
}

/** Writes each piece by itself, so that the client sees them apart. */
async function writeApart(response, pieces, cut) {
  response.writeHead(200, { "content-type": "text/event-stream" });
  for await (const piece of pieces) await new Promise((done) => response.write(piece, () => setImmediate(done)));
  if (cut) response.destroy();
  else response.end();
}

async function send(response, body, reply) {
  if (typeof reply === "string") return send(response, body, { text: reply });
  if ("value" in reply) return send(response, body, { text: JSON.stringify({ value: reply.value }) });
  if (reply.raw) return writeApart(response, reply.raw, reply.cut);
  if (reply.status || reply.json) {
    response.writeHead(reply.status ?? 200, { "content-type": "application/json", ...reply.headers });
    return response.end(JSON.stringify(reply.json ?? { error: reply.error ?? { message: "failed" } }));
  }
  const pieces = reply.pieces ?? reply.text?.split(/(?<= )/) ?? [];
  const finish = reply.finish ?? (reply.calls ? "tool_calls" : "stop");
  return (body.stream ? stream : whole)(response, { ...reply, pieces, finish });
}

/**
 * Starts a server that stops when the test `t` ends. `script` is one reply, an array of replies to give in turn, or a
 * function of `(body, request, response)` that may be async. A function may also be an item of the array, and may
 * answer through `response` itself, or never, by returning nothing. A reply is one of:
 *
 *   "text"                                    streamed word by word, if a stream was asked for
 *   {text | pieces, reasoning, calls, finish, usage}   `pieces` is any (async) iterable of texts, and a call is
 *                                             `{name, arguments}`, where a dot in a tool's name is an underscore
 *   {value}                                   the answer of a classifier or JSON cell
 *   {status, headers, error} or {json}        any JSON response
 *   {raw, cut}                                the pieces of an event stream; `cut` drops the connection after them
 *
 * The result has `url`, `flags` and `entry` (to admit it by flags or in a host file), `requests` (each `{path, headers,
 * body}`), `connections` (a count) and `close()`. `tls` holds the options of an HTTPS server.
 */
export async function modelServer(t, script, { tls } = {}) {
  const model = { requests: [], connections: 0 };
  const serve = async (request, response) => {
    const body = JSON.parse((await readText(request).catch(() => "")) || "{}");
    const count = model.requests.push({ path: request.url, headers: request.headers, body });
    const next = Array.isArray(script) ? (script[count - 1] ?? { status: 418 }) : script;
    const reply = typeof next === "function" ? await next(body, request, response) : next;
    if (reply !== undefined) await send(response, body, reply);
  };
  const server = tls ? createTlsServer(tls, serve) : createServer(serve);
  server.on("connection", () => model.connections++);
  await once(server.listen(0, "127.0.0.1"), "listening");

  model.url = `${tls ? "https" : "http"}://127.0.0.1:${server.address().port}/v1`;
  model.flags = ["--base-url", model.url, "--model", "small"];
  model.entry = { kind: "openai", baseUrl: model.url, model: "small" };
  model.close = () => {
    server.close();
    server.closeAllConnections();
  };
  t?.after(model.close);
  return model;
}

/** Makes `executors` (name → entry) the sandbox's own host file, with the first as its default. */
export function admit(box, executors) {
  const host = { contract: "algal.host.v1", defaultExecutor: Object.keys(executors)[0], executors };
  return box.write(`${box.algalHome}/host.json`, host);
}
