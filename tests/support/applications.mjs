// The example application in a sandbox, and commands assembled from its records.
import { createHash } from "node:crypto";
import { cpSync } from "node:fs";
import { join } from "node:path";
import { root, sandbox } from "./algal.mjs";

export const key = (text) => `sha256:${createHash("sha256").update(String(text)).digest("hex")}`;

/** A sandbox that holds the example's files. Each method runs `algal application`, with `input` as its last operand. */
export function desk(t, { create = true } = {}) {
  const box = sandbox(t);
  cpSync(join(root, "examples/application"), box.dir, { recursive: true });
  const call = (words, input) => [
    ["application", ...words.split(" "), ...(input ? ["-"] : [])],
    { input: input && JSON.stringify(input) },
  ];
  const app = {
    box,
    run: (words, input) => box.run(...call(words, input)),
    runAsync: (words, input) => box.runAsync(...call(words, input)),
    ok: (words, input) => app.run(words, input).expect(0).json,
    /** Everything that the error says. */
    refusal: (words, input) => JSON.stringify(app.run(words, input).expect(2).error),
    put: (value) => app.ok("put", value).digest,
    get: (digest) => box.readJson(`.algal/values/${digest.slice("sha256:".length)}.json`),
    head: () => app.ok("inspect release"),
    status: () => app.ok("status release"),
    applies: () => app.status().entrypoints[0].status,
    report: (changes) => ({ ...box.readJson("ci-passed.json"), ...changes }),
    /** A command on top of `head` that changes nothing but `changes`. */
    command: (head, operation, changes) => ({
      application: "release",
      operation: key(operation),
      kind: "memory",
      expectedHead: head.state,
      revision: head.revision,
      memory: head.memory,
      intents: [],
      evidence: [],
      causedBy: null,
      ...changes,
    }),
  };
  if (create) app.ok("create release.json");
  return app;
}
