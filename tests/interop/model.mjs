// A scripted model on loopback that speaks each real agent's wire format, and knows the names of that agent's tools.
import { once } from "node:events";
import { createServer } from "node:http";
import { text as readText } from "node:stream/consumers";

const data = (value) => `data: ${JSON.stringify(value)}\n\n`;
const typed = (events) => events.map((event) => `event: ${event.type}\n${data(event)}`).join("");

/** Each gives the event stream of a reply: `{say}`, or a call's `{name, input}`. */
const FORMATS = {
  chat({ say, name, input }, id) {
    const call = { index: 0, id, type: "function", function: { name, arguments: JSON.stringify(input) } };
    const piece = (delta, finish) => data({ id, model: "m", choices: [{ index: 0, delta, finish_reason: finish }] });
    const content = piece({ role: "assistant", ...(name ? { tool_calls: [call] } : { content: say }) }, null);
    return `${content}${piece({}, name ? "tool_calls" : "stop")}data: [DONE]\n\n`;
  },

  gemini({ say, name, input }) {
    const parts = [name ? { functionCall: { name, args: input } } : { text: say }];
    return data({ candidates: [{ content: { role: "model", parts }, finishReason: "STOP" }] });
  },

  responses({ say, name, input }, id) {
    const message = { type: "message", id, role: "assistant", content: [] };
    const call =
      typeof input === "string"
        ? { type: "custom_tool_call", call_id: id, name, input }
        : { type: "function_call", call_id: id, name, arguments: JSON.stringify(input) };
    const text = [
      { type: "response.output_item.added", item: message },
      { type: "response.output_text.delta", item_id: id, delta: say },
      { type: "response.output_item.done", item: { ...message, content: [{ type: "output_text", text: say }] } },
    ];
    return typed([
      { type: "response.created", response: { id } },
      ...(name ? [{ type: "response.output_item.done", item: call }] : text),
      { type: "response.completed", response: { id } },
    ]);
  },

  messages({ say, name, input }, id) {
    const usage = { input_tokens: 11, output_tokens: 7 };
    const [block, delta] = name
      ? [
          { type: "tool_use", id, name, input: {} },
          { type: "input_json_delta", partial_json: JSON.stringify(input) },
        ]
      : [
          { type: "text", text: "" },
          { type: "text_delta", text: say },
        ];
    return typed([
      { type: "message_start", message: { id, type: "message", role: "assistant", model: "m", content: [], usage } },
      { type: "content_block_start", index: 0, content_block: block },
      { type: "content_block_delta", index: 0, delta },
      { type: "content_block_stop", index: 0 },
      { type: "message_delta", delta: { stop_reason: name ? "tool_use" : "end_turn" }, usage },
      { type: "message_stop" },
    ]);
  },
};

/** The replies that make `agent` take a step: `{edit, from, to}`, `{run}`, `{say}` or `{status}`. */
function repliesFor(agent, step) {
  if (step.edit) return agent.edit(step.edit, step.from, step.to);
  return [step.run ? agent.run(step.run) : step];
}

/** Starts the model. `play(steps)` replaces its script; `requests` holds the body of each scripted request. */
export async function startModel(t, agent) {
  let replies = [];
  const requests = [];
  const server = createServer(async (request, response) => {
    const body = await readText(request).catch(() => "");
    if (request.method !== "POST" || !agent.route.test(request.url)) return response.writeHead(404).end();
    // Agents also ask for titles and summaries, and offer no tools when they do.
    const isScripted = JSON.parse(body).tools?.length > 0;
    if (isScripted) requests.push(body);
    const reply = (isScripted && (replies[0]?.status ? replies[0] : replies.shift())) || { say: "Nothing more." };
    if (reply.status) {
      const error = { code: reply.status, type: "invalid_request_error", message: "the model is out of order" };
      return response.writeHead(reply.status, { "content-type": "application/json" }).end(JSON.stringify({ error }));
    }
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end(FORMATS[agent.format](reply, `id_${crypto.randomUUID().slice(0, 8)}`));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    requests,
    play(steps) {
      replies = steps.flatMap((step) => repliesFor(agent, step));
    },
  };
}
