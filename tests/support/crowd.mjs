// Many processes in one PostgreSQL store, by way of tests/programs/crowd.c.
import { execFileSync } from "node:child_process";
import { built } from "./algal.mjs";
import { edge, organism } from "./organisms.mjs";
import { agentCell, input } from "./processes.mjs";

const crowd = (...args) => execFileSync(built("crowd"), args.map(String), { encoding: "utf8" });

/** Creates the processes `pFROM` up to `pTO`. Each shows its name to an executor once in each of the `cells`. */
export function createCrowd(box, cells, from, to) {
  const asking = cells.map((id) => ({ ...agentCell(id), inputs: { name: "text" } }));
  const edges = cells.map((id) => edge("in.name", `${id}.name`));
  const manifest = box.write("crowd.json", organism("crowd", [input({ name: "text" }), ...asking], edges));
  crowd("create", box.url, manifest, from, to);
}

/** Replays every history, and returns `[name, status]` for each. */
export function verifyCrowd(box) {
  return crowd("verify", box.url)
    .trimEnd()
    .split("\n")
    .map((line) => line.split(" "));
}
