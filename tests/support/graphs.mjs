// Random organisms that are always admitted, but may do anything once they run: fail, skip, or exhaust a budget.
// Manifests are built in normal form, so that `digest` of one is its manifest digest.
import { canonical, digest } from "./canonical.mjs";

const TEXT = { type: "text" };
const JSON_PORT = { type: "json" };
const REF = { type: "ref" };
const LABELS = ["yes", "no"];
const CHOICE = { type: "choice", labels: LABELS };
const VALUES = [
  0,
  1,
  7,
  -2.5,
  "yes",
  "é\n😀",
  true,
  null,
  [],
  [1, 2],
  ["a", 3, null],
  { k: "yes" },
  { 10: 1, 9: [{}] },
];
const ANY = { type: ["object", "array", "string", "number", "boolean", "null"] };
const get = ["get", "x"];
const PROGRAMS = [get, ["list", get, get], { k: get }, ["toText", get], ["isNum", get], ["add", get, 1], ["len", get]];
const FUNCTIONS = [
  ["echo.v1", { value: JSON_PORT }, JSON_PORT],
  ["inc.v1", { value: JSON_PORT }, JSON_PORT],
  ["coalesce.v1", { a: JSON_PORT, b: JSON_PORT }, JSON_PORT],
  ["format.v1", { prefix: TEXT, value: JSON_PORT }, TEXT],
  ["join.v1", { items: { ...TEXT, many: true } }, TEXT],
  ["uppercase.v1", { value: TEXT }, TEXT],
];

const expression = (program) => ({ contract: "algal.expr.v1", program });

function fits(from, to) {
  if (from.type === "ref" || to.type === "ref") return from.type === to.type;
  return to.type === "json" || (!from.many && from.type !== "json");
}

/** Builds one manifest. Each cell is wired only to earlier ones, so there is no cycle. */
class Builder {
  cells = [{ id: "in", kind: "input", outputs: { x: JSON_PORT, text: TEXT } }];
  edges = [];
  sources = [
    { cell: "in", port: "x", ...JSON_PORT },
    { cell: "in", port: "text", ...TEXT },
  ];

  constructor(random, organism, depth) {
    Object.assign(this, { random, organism, depth });
  }

  /** Adds a cell, wires its `inputs`, and offers its `outputs` to later cells. */
  add(cell, inputs, outputs) {
    const id = cell.id ?? `c${this.cells.length}`;
    for (const [port, type] of Object.entries(inputs))
      for (let count = type.many ? this.random.int(1, 3) : 1; count > 0; count--) this.wire({ cell: id, port }, type);
    this.cells.push({ id, ...cell });
    for (const [port, type] of Object.entries(outputs)) this.sources.push({ cell: id, port, ...type });
  }

  wire(to, type) {
    const { random } = this;
    const source = random.pick(this.sources.filter((from) => fits(from, type)));
    const edge = { from: { cell: source.cell, port: source.port }, to };
    if (type.type === "json" && random.chance(0.12)) edge.on = "fail";
    else if (source.type === "choice" && random.chance(0.5)) edge.guard = { equals: random.pick(LABELS) };
    else if (random.chance(0.1)) edge.guard = { expr: expression(["not", ["isNull", ["get", "value"]]]) };
    this.edges.push(edge);
  }

  /** Adds a cell that asks an executor. Now and then its script holds an answer of the wrong shape. */
  ask(cell, output, answers) {
    const { random } = this;
    const inputs = { x: JSON_PORT };
    if (random.chance(0.4)) cell.retry = { attempts: 2 };
    if (cell.kind !== "recall") cell.view = { inputs: "*" };
    // Scripts are keyed by cell id at every depth, so an id must not recur in a child.
    cell.id = `ask${Object.keys(this.organism.responses).length}`;
    this.organism.responses[cell.id] = random.array(6, () => random.pick(random.chance(0.1) ? VALUES : answers));
    this.add({ ...cell, inputs }, inputs, { out: output });
  }

  child() {
    const manifest = new Builder(this.random, this.organism, this.depth + 1).build();
    this.organism.modules.push(manifest);
    return manifest;
  }

  embed(cell, output = JSON_PORT) {
    this.add({ ...cell, manifest: digest(this.child()) }, { x: JSON_PORT, text: TEXT }, { result: output });
  }

  constant(value) {
    this.add({ kind: "const", outputs: { value: { ...JSON_PORT, value } } }, {}, { value: JSON_PORT });
    return { cell: this.cells.at(-1).id, port: "value" };
  }

  build() {
    const { random } = this;
    const makers = Object.values(this.depth < 2 ? { ...PLAIN_CELLS, ...NESTING_CELLS } : PLAIN_CELLS);
    for (let count = random.int(1, this.depth === 0 ? 10 : 4); count > 0; count--) random.pick(makers)(this, random);
    const { cell, port } = this.sources.findLast((source) => source.type === "json" && !source.many);
    const rarely = (small, usual) => (random.chance(0.05) ? small : usual);
    return {
      contract: "algal.organism.v1",
      key: "organism:random",
      name: "Random",
      budgets: {
        maxSteps: rarely(random.int(1, 8), 256),
        maxAgentCalls: rarely(1, 64),
        maxWork: rarely(random.int(1, 2000), 1_000_000),
        maxContextBytes: rarely(30, 65_536),
        maxOutputBytes: rarely(4, 65_536),
        maxDepth: rarely(0, 4),
      },
      interface: {
        inputs: { x: { cell: "in", port: "x" }, text: { cell: "in", port: "text" } },
        outputs: { result: { cell, port } },
      },
      cells: random.shuffle(this.cells),
      edges: random.shuffle(this.edges),
    };
  }
}

const PLAIN_CELLS = {
  const: (graph, random) => graph.constant(random.pick(VALUES)),
  fn(graph, random) {
    const [fn, inputs, value] = random.pick(FUNCTIONS);
    graph.add({ kind: "fn", fn }, inputs, { value });
  },
  expr(graph, random) {
    const inputs = { x: JSON_PORT };
    const output = { kind: "json", schema: ANY };
    graph.add({ kind: "expr", inputs, expr: expression(random.pick(PROGRAMS)), output }, inputs, { out: JSON_PORT });
  },
  tool: (graph) => graph.add({ kind: "tool", tool: "wrap.v1" }, { x: JSON_PORT }, { wrapped: JSON_PORT }),
  agent(graph) {
    const calls = [
      { tool: "echo.v1", inputs: { value: 1 } },
      { tool: "wrap.v1", inputs: { x: 7 } },
    ];
    const cell = { kind: "agent", prompt: "Write.", output: { kind: "text" }, tools: ["echo.v1", "wrap.v1"] };
    graph.ask(cell, TEXT, ["", "done", "naïve", ...calls]);
  },
  choose(graph, random) {
    const kind = random.pick(["classifier", "gate"]);
    graph.ask({ kind, prompt: "Choose.", output: { kind: "choice", labels: LABELS } }, CHOICE, LABELS);
  },
  decide(graph) {
    const questions = { good: { type: "noul", instructions: "Is it good?" } };
    graph.ask({ kind: "decide", questions }, JSON_PORT, [{ answers: { good: { noul: 0.25 } } }]);
  },
  recall(graph) {
    const hit = { id: digest("note"), source: "notes.md", seq: 0, score: 0.5, text: "note" };
    graph.ask({ kind: "recall", query: expression(["toText", get]) }, JSON_PORT, [{ hits: [] }, { hits: [hit] }]);
  },
  storeAndLoad(graph) {
    graph.add({ kind: "store" }, { data: JSON_PORT }, { ref: REF });
    graph.add({ kind: "load" }, { ref: REF }, { data: JSON_PORT });
  },
  slot(graph, random) {
    const cell = { kind: "slot", name: random.pick(["left", "right"]), mode: random.pick(["read", "write"]) };
    if (cell.mode === "read" && random.chance(0.8)) cell.default = 0;
    graph.add(cell, cell.mode === "write" ? { data: JSON_PORT } : {}, { data: JSON_PORT });
  },
};

const NESTING_CELLS = {
  organism: (graph) => graph.embed({ kind: "organism" }),
  repeat: (graph, random) => graph.embed({ kind: "repeat", maxRounds: random.int(1, 3), carry: { result: "x" } }),
  each(graph) {
    graph.constant([1, "two"]);
    graph.embed({ kind: "each", over: "x", maxItems: 2 }, { ...JSON_PORT, many: true });
  },
  spawn(graph) {
    const inputs = { manifest: graph.constant(graph.child()), args: graph.constant({ x: 1, text: "spawned" }) };
    graph.add({ kind: "spawn" }, {}, { data: JSON_PORT, digest: TEXT });
    const cell = graph.cells.at(-1).id;
    for (const [port, from] of Object.entries(inputs)) graph.edges.push({ from, to: { cell, port } });
  },
};

/** `{manifest, modules, args, responses}` of a random organism, drawn from a `seeded` generator. */
export function randomOrganism(random) {
  const organism = { modules: [], responses: {}, args: { in: { x: random.pick(VALUES), text: "hello" } } };
  organism.manifest = new Builder(random, organism, 0).build();
  return organism;
}

/**
 * Writes an organism into a sandbox. Returns the path of its `manifest`, the flags that `load` its children and its
 * tool, and the further flags that `run` it.
 */
export function writeRandomOrganism(box, { manifest, modules, args, responses }, folder = ".") {
  const write = (name, value) => box.write(`${folder}/${name}`, value);
  const signature = {
    inputs: { x: "json" },
    outputs: { wrapped: "json" },
    effect: "read",
    cost: 3,
    maxOutputBytes: 99,
  };
  write("wrap.json", Object.fromEntries(VALUES.map((x) => [canonical({ x }), { wrapped: [x] }])));
  write("modules/.keep", "");
  for (const [index, module] of modules.entries()) write(`modules/${index}.algal.json`, module);
  const tools = write("tools.json", { "wrap.v1": { signature, exec: "scripted:wrap.json" } });
  return {
    manifest: write("manifest.json", manifest),
    load: ["--modules", box.path(folder, "modules"), "--tools", tools],
    run: ["--args", write("args.json", args), "--responses", write("responses.json", responses)],
  };
}
