import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { binary, root, sandbox } from "../support/algal.mjs";
import { openAssistant } from "../support/assistant.mjs";
import { median, row, time } from "../support/bench.mjs";

const cleanups = [];
const t = { after: (cleanup) => cleanups.push(cleanup) };
const box = sandbox(t);

async function launchToList(command, args) {
  const samples = [];
  for (let run = 0; run < 5; run++) {
    const start = performance.now();
    const client = new Client({ name: "bench", version: "1" });
    const transport = new StdioClientTransport({ command, args, cwd: box.dir, env: box.env, stderr: "ignore" });
    await client.connect(transport);
    assert.ok((await client.listTools()).tools.length > 0);
    samples.push(performance.now() - start);
    process.kill(transport.pid);
    await client.close();
  }
  return median(samples);
}

row({
  what: "algal mcp: launch to tools/list, serving the examples",
  unit: "ms",
  ours: await launchToList(binary, ["mcp", "--organisms", join(root, "examples")]),
  peer: await launchToList(process.execPath, [join(root, "tests/support/mcp-server.mjs")]),
  peerName: "MCP SDK",
  target: 2,
});

const { use } = await openAssistant(t, { box, session: { cwd: "/usr/include" } });
const pattern = String.raw`\bpthread_\w+_clock\w+ \(`;
row({
  what: "a whole assistant turn that searches /usr/include",
  unit: "ms",
  ours: await time(async () => assert.match((await use("fs.search", { pattern })).text, /clockwait/), { runs: 5 }),
  peer: await time(() => execFileSync("grep", ["-rnIP", pattern, "/usr/include"], { env: box.env }), { runs: 5 }),
  peerName: "grep -P alone",
});

for (const cleanup of cleanups.toReversed()) await cleanup();
