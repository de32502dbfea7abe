// An MCP server for tests, built on the official SDK. Run as a program, it serves on stdio.
import { writeFileSync } from "node:fs";
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { CallToolRequestSchema, EmptyResultSchema, ListToolsRequestSchema } from "@modelcontextprotocol/sdk/types.js";

const PAGE = 100;
const say = (text) => ({ content: [{ type: "text", text }] });

/** `note(event)` hears of what the server does. `extra` is a number of further tools. */
export function testServer(note, extra = 0) {
  const tools = {
    add: async ({ a, b }, { sendRequest }) => {
      await sendRequest({ method: "ping" }, EmptyResultSchema);
      return { ...say(`sum ${a + b}`), structuredContent: { sum: a + b } };
    },
    fail: () => ({ ...say("it broke"), isError: true }),
    tell: ({ fail }) => {
      if (fail) throw new Error(`bad token ${process.env.TOKEN}`);
      return { ...say(`GET /?key=${process.env.TOKEN}`), structuredContent: { keys: [process.env.TOKEN] } };
    },
    flood: () => say("é".repeat(1_000_000)),
    die: () => {
      console.error(`bad token ${process.env.TOKEN}`);
      process.exit(9);
    },
    hang: (_, { signal }) => {
      note("hanging");
      return new Promise(() => signal.addEventListener("abort", () => note("cancelled")));
    },
  };
  for (let n = 0; n < extra; n++) tools[`extra_${n}`] = () => say(`extra ${n}`);
  const listed = Object.keys(tools).map((name) => ({
    name,
    description: `Does ${name}. ${"More words. ".repeat(20)}`,
    inputSchema: { type: "object", properties: { a: { type: "number" }, b: { type: "number" } } },
  }));

  const server = new Server({ name: "test", version: "1" }, { capabilities: { tools: {} } });
  server.oninitialized = () => note("initialized");
  server.setRequestHandler(ListToolsRequestSchema, ({ params }) => {
    const end = Number(params?.cursor ?? 0) + PAGE;
    return { tools: listed.slice(end - PAGE, end), nextCursor: end < listed.length ? String(end) : undefined };
  });
  server.setRequestHandler(CallToolRequestSchema, ({ params }, context) => {
    if (!tools[params.name]) throw new Error(`unknown tool ${params.name}`);
    return tools[params.name](params.arguments, context);
  });
  return server;
}

if (import.meta.main) {
  console.log("a line that is not JSON");
  // It does not leave when its input ends, like many real ones.
  setInterval(() => {}, 1000);
  const note = (event) => writeFileSync(event, String(process.pid));
  await testServer(note, Number(process.argv[2])).connect(new StdioServerTransport());
}
