// Small organisms for the editor's tests.

function organism(name, inputs, cells, edges, outputs) {
  const end = (text) => ({ cell: text.split(".")[0], port: text.split(".")[1] });
  const ends = (pairs) => Object.fromEntries(pairs.map(([name, target]) => [name, end(target)]));
  return {
    contract: "algal.organism.v1",
    key: `organism:${name}`,
    name,
    interface: {
      inputs: ends(Object.keys(inputs).map((name) => [name, `in.${name}`])),
      outputs: ends(Object.entries(outputs)),
    },
    cells: [{ id: "in", kind: "input", outputs: inputs }, ...cells],
    edges: edges.map(([from, to]) => ({ from: end(from), to: end(to) })),
  };
}

const say = { id: "say", kind: "agent", inputs: { q: "text" }, prompt: "Answer.", output: { kind: "text" } };

/** Gives back its inputs, which are declared as ports are. */
export function echo(inputs) {
  return organism("echo", inputs, [], [], Object.fromEntries(Object.keys(inputs).map((name) => [name, `in.${name}`])));
}

/** Puts its input to a model. */
export const ask = organism("ask", { q: "text" }, [say], [["in.q", "say.q"]], { answer: "say.out" });

/** A model drafts, a person approves, and the tool `send.v1` sends the draft. */
export const publish = organism(
  "publish",
  { q: "text" },
  [
    say,
    {
      id: "check",
      kind: "gate",
      inputs: { draft: "text" },
      prompt: "Send?",
      output: { kind: "choice", labels: ["yes", "no"] },
    },
    { id: "send", kind: "tool", tool: "send.v1" },
  ],
  [
    ["in.q", "say.q"],
    ["say.out", "check.draft"],
    ["say.out", "send.text"],
    ["check.out", "send.verdict"],
  ],
  { id: "send.id" },
);

/** Admits `send.v1`, a write that runs `shell` in the sandbox's folder and then gives the id "sent". */
export function admitSend(box, shell) {
  const signature = {
    inputs: { text: "text", verdict: "text" },
    outputs: { id: "text" },
    effect: "write",
    cost: 1,
    maxOutputBytes: 256,
  };
  const exec = `cmd:cat >/dev/null; cd '${box.dir}'; ${shell}; echo '{"id":"sent"}'`;
  box.write(`${box.algalHome}/tools.json`, { "send.v1": { signature, exec } });
}
