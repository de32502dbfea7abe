// Short ways to write manifests in tests.

function end(text) {
  const [cell, port] = text.split(".");
  return { cell, port };
}

/** `edge("in.q", "say.q")`, with a guard or `on` in `extra`. */
export function edge(from, to, extra = {}) {
  return { from: end(from), to: end(to), ...extra };
}

export function organism(id, cells, edges = [], extra = {}) {
  return { contract: "algal.organism.v1", key: `organism:${id}`, name: id, cells, edges, ...extra };
}

/** An `interface` member from two maps of name → "cell.port". */
export function exposing(inputs, outputs) {
  const ends = (side) => Object.fromEntries(Object.entries(side).map(([name, text]) => [name, end(text)]));
  return { interface: { inputs: ends(inputs), outputs: ends(outputs) } };
}

/** The input `in.q` goes to the agent cell `say`, to which `extra` is added. */
export function askOrganism(extra = {}) {
  const say = { id: "say", kind: "agent", inputs: { q: "text" }, prompt: "Reply.", output: { kind: "text" }, ...extra };
  const cells = [{ id: "in", kind: "input", outputs: { q: "text" } }, say];
  return organism("ask", cells, [edge("in.q", "say.q")], { name: "Ask" });
}

/** Writes ask.json, args.json and responses.json, and returns the command that runs them. */
export function writeAsk(box, extra) {
  box.write("ask.json", askOrganism(extra));
  box.write("args.json", { in: { q: "hi" } });
  box.write("responses.json", { say: "yo" });
  return ["run", "ask.json", "--args", "args.json", "--responses", "responses.json"];
}
