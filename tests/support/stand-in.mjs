// A scripted coding agent that speaks ACP, and misbehaves on request.
//
//   const agent = standIn(box, { turns: [[{ write: "a.c", text: "..." }, { run: "make" }, { say: "Done." }]] });
//   box.run(["agent", "-p", "Fix it", ...agent.flags]);
//
// Each prompt plays the next turn, across processes; after the last, that one again. stand-in-agent.mjs has the steps
// (STEPS) and the script's other members.
import { existsSync, mkdirSync, mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const PROGRAM = join(import.meta.dirname, "stand-in-agent.mjs");

export function standIn(box, script) {
  const folder = mkdtempSync(join(box.home, "stand-in-"));
  writeFileSync(join(folder, "script.json"), JSON.stringify(script));
  const argv = [process.execPath, PROGRAM, folder];
  const command = `exec ${argv.map((word) => `'${word}'`).join(" ")}`;

  /** Every frame that the agent has read, in order, and `{started}` or `{spawned}` with the pid of each process. */
  const log = () => {
    const file = join(folder, "log");
    const lines = existsSync(file) ? readFileSync(file, "utf8").split("\n").slice(0, -1) : [];
    return lines.map((line) => JSON.parse(line));
  };
  /** The params of each call to `method`. */
  const received = (method) => log().flatMap((frame) => (frame.method === method ? [frame.params] : []));

  return {
    flags: ["--agent-cmd", command],
    entry: { kind: "acp", argv },
    log,
    received,
    /** The text of each prompt. */
    prompts: () => received("session/prompt").map(({ prompt }) => prompt.map((block) => block.text ?? "").join("")),
    /** The `result` or `error` of each answer to the agent's own requests. */
    answers: () => log().flatMap((frame) => (frame.method ? [] : (frame.result ?? frame.error ?? []))),
    /** The pids of the agent's processes ("started"), or of its commands ("spawned"). */
    pids: (kind) => log().flatMap((entry) => entry[kind] ?? []),
    /** Lets a `{gate: name}` step pass. */
    open: (name) => writeFileSync(join(folder, `gate-${name}`), ""),
    /** Installs the agent as the program `name`, and returns the `env` that has it on PATH. */
    installAs(name) {
      mkdirSync(join(folder, "bin"), { recursive: true });
      writeFileSync(join(folder, "bin", name), `#!/bin/sh\n${command} "$@"\n`, { mode: 0o755 });
      return { PATH: `${join(folder, "bin")}:${box.env.PATH}` };
    },
  };
}
