// The least agent that the ACP SDK can make: the peer of editor.bench.mjs. A prompt is a count of chunks to send.
import { Readable, Writable } from "node:stream";
import { agent, ndJsonStream } from "@agentclientprotocol/sdk";

agent({ name: "echo" })
  .onRequest("initialize", () => ({ protocolVersion: 1 }))
  .onRequest("session/new", () => ({ sessionId: "echo" }))
  .onRequest("session/prompt", async ({ params: { sessionId, prompt }, client }) => {
    const update = { sessionUpdate: "agent_message_chunk", content: { type: "text", text: "x".repeat(64) } };
    for (let left = Number(prompt[0].text); left > 0; left--)
      await client.notify("session/update", { sessionId, update });
    return { stopReason: "end_turn" };
  })
  .connect(ndJsonStream(Writable.toWeb(process.stdout), Readable.toWeb(process.stdin)));
