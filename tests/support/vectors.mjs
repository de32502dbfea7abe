// Reads the conformance vectors and lays one out as the files that a user would pass to `algal run`.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { root } from "./algal.mjs";

// Vectors spell numbers and order members oddly on purpose, and JSON.parse would tidy both: it forgets spellings and
// moves keys such as "10" to the front. So inputs are cut out of the line as text, and never parsed and printed.
const TOKEN = /"(?:[^"\\]+|\\.)*"|[{}[\],]/g;

/** The texts of an array's items, or of an object's `"key":value` members. */
function parts(text) {
  const found = [];
  let depth = 0;
  let start = text.search(/[{[]/) + 1;
  for (const { 0: token, index } of text.matchAll(TOKEN)) {
    if (token === "{" || token === "[") depth++;
    else if (token === "}" || token === "]") depth--;
    if (depth === 0 || (depth === 1 && token === ",")) {
      found.push(text.slice(start, index).trim());
      start = index + 1;
    }
  }
  return found.filter(Boolean);
}

/** An object's members, each still as text. */
function members(text) {
  const split = (member) => member.match(/^("(?:[^"\\]|\\.)*")\s*:\s*(.*)$/s).slice(1);
  return Object.fromEntries(
    parts(text)
      .map(split)
      .map(([key, value]) => [JSON.parse(key), value]),
  );
}

function stage({ responses, tools = "{}", expect }) {
  return { responses, tools, expect: { ...JSON.parse(expect), receiptText: members(expect).receipt } };
}

/** The vectors of tests/conformance/FILE. Inputs are texts; `first` and `resume` hold each run's host and result. */
export function readVectors(file) {
  const lines = readFileSync(join(root, "tests/conformance", file), "utf8")
    .trimEnd()
    .split("\n");
  return lines.map(members).map((vector) => ({
    name: JSON.parse(vector.name),
    manifest: vector.manifest,
    args: vector.args,
    modules: parts(vector.modules),
    first: stage(vector),
    resume: vector.resume && stage(members(vector.resume)),
  }));
}

/** Writes manifest.json, args.json and modules/ into a sandbox. */
export function writeOrganism(box, vector) {
  box.write("manifest.json", vector.manifest);
  box.write("args.json", vector.args);
  box.write("modules/.keep", "");
  for (const [index, module] of vector.modules.entries())
    box.write(`modules/${String(index).padStart(3, "0")}.algal.json`, module);
}

/** Writes responses.json and tools.json. A tool's `scripted` table becomes a file of its own. */
export function writeHost(box, { responses, tools }) {
  const entries = Object.entries(members(tools)).map(([name, tool], index) => {
    const { signature, scripted } = members(tool);
    if (scripted) box.write(`tool-${index}.json`, scripted);
    const entry = scripted ? `{"signature":${signature},"exec":"scripted:tool-${index}.json"}` : tool;
    return `${JSON.stringify(name)}:${entry}`;
  });
  box.write("tools.json", `{${entries.join(",")}}`);
  box.write("responses.json", responses);
}
