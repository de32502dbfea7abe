import assert from "node:assert/strict";
import { test } from "node:test";
import { sandbox } from "../../support/algal.mjs";
import { seeded } from "../../support/random.mjs";
import { assertValid } from "../../support/schema.mjs";
import { run, writeStudy } from "./programs.mjs";

const draw = (box, format, ...args) => box.run(["diagram", ...args, "--format", format]).expect(0).stdout;
const model = (box, ...args) => assertValid("diagram", JSON.parse(draw(box, "json", ...args)));
const organism = (cells, edges = [], name = "Test") => ({
  contract: "algal.organism.v1",
  key: "organism:test",
  name,
  cells,
  edges,
});
const link = (from, to, more) => ({ from: { cell: from, port: "out" }, to: { cell: to, port: "given" }, ...more });
const agent = (id, prompt) => ({
  id,
  kind: "agent",
  inputs: { given: { type: "json", many: true } },
  prompt,
  output: { kind: "text" },
});

const ENTITIES = { amp: "&", lt: "<", gt: ">", quot: '"' };
const decodeXml = (text) =>
  text.replace(/&(#?)(\w+);/g, (_, isNumber, name) => (isNumber ? String.fromCodePoint(name) : ENTITIES[name]));

/** Each line of text in an SVG, with the box that a monospaced font gives it. */
function textsOf(svg) {
  const pattern = /<text [^>]*text-anchor="start" x="([-\d.]+)" y="([-\d.]+)"[^>]* font-size="([\d.]+)"[^>]*>([^<]*)</g;
  return [...svg.matchAll(pattern)].map(([, x, y, size, raw]) => {
    const text = decodeXml(raw);
    return { text, left: +x, right: +x + text.length * size * 0.6, top: y - size * 0.75, bottom: +y + size * 0.2 };
  });
}

test("every format shows each cell, edge, guard and recorded status", (t) => {
  const box = sandbox(t);
  const args = ["main.algal", "--receipt", box.write("r.json", run(box, writeStudy(box, ["only one"])))];
  const { nodes, edges, receipt } = model(box, ...args);
  const byId = Object.fromEntries(nodes.map((node) => [node.id, node]));
  assert.deepEqual([nodes.length, edges.length, receipt.outcome], [10, 13, "failed"]);
  assert.deepEqual(Object.keys(byId), Object.keys(byId).sort());
  assert.deepEqual([byId.input.rank, byId["b1-level"].rank, byId.result.rank], [0, 2, 8]);
  assert.deepEqual([byId["branch-1-arm-1-each"].status, byId.result.status], ["failed", undefined]);
  assert.deepEqual(byId["branch-1-arm-1-each"].outputs, [{ name: "result", type: "text" }]);

  const [mermaid, svg] = ["mermaid", "svg"].map((format) => draw(box, format, ...args));
  assert.equal(mermaid.match(/ -->/g).length, 13);
  assert.equal(svg.match(/class="edge"/g).length, 13);
  for (const text of [mermaid, decodeXml(svg)])
    for (const wanted of [
      ...Object.keys(byId),
      "if hard",
      "if easy",
      "committed",
      "failed · EFFECT_UNBOUND",
      "not reached",
    ])
      assert.ok(text.replaceAll("#95;", "_").includes(wanted), wanted);
});

test("focus draws one run of a child, with the statuses of that run", (t) => {
  const box = sandbox(t);
  const args = ["main.algal", "--receipt", box.write("r.json", run(box, writeStudy(box, ["only one"]))), "--focus"];
  const [first, second] = [0, 1].map((index) => model(box, ...args, `branch-1-arm-1-each/i${index}`));
  assert.deepEqual([first.key, first.scope.source, first.scope.frames[0].index], ["organism:gloss", "gloss.algal", 0]);
  assert.deepEqual(
    [first, second].map(({ nodes }) => nodes.find(({ id }) => id === "result").status),
    ["committed", "failed"],
  );
  for (const focus of [
    "",
    "nope",
    "b1-level",
    "branch-1-arm-1-each",
    "branch-1-arm-1-each/i2",
    "branch-1-arm-1-each/i01",
  ])
    box.fails(["diagram", ...args, focus], "MANIFEST_INVALID");
  box.write("r.json", run(box, writeStudy(box, [])));
  assert.match(box.fails(["diagram", ...args, "branch-1-arm-1-each/i1"], "MANIFEST_INVALID").message, /never ran/);
});

test("a manifest is drawn without its children, and with source only if that is its own", (t) => {
  const box = sandbox(t);
  const receipt = box.write("r.json", run(box, writeStudy(box)));
  box.write("m.json", box.ok(["compile", "main.algal"]));
  assert.deepEqual(model(box, "m.json").nodes.find(({ kind }) => kind === "each").outputs, [
    { name: "result", type: null },
  ]);
  assert.deepEqual(model(box, "m.json", "--source", "main.algal"), model(box, "main.algal"));
  box.fails(["diagram", "m.json", "--source", "gloss.algal"], "MANIFEST_INVALID");
  box.fails(["diagram", "gloss.algal", "--receipt", receipt], "MANIFEST_INVALID");
  box.fails(
    ["diagram", box.write("cycle.json", organism([agent("a", ""), agent("b", "")], [link("a", "b"), link("b", "a")]))],
    "MANIFEST_INVALID",
  );
  assert.match(draw(box, "svg", box.write("empty.json", organism([]))), /^<svg/);
});

test("a picture format that cannot be written is refused, and leaves no file", (t) => {
  const box = sandbox(t);
  box.ok(["new", "hello"]);
  assert.match(box.fails(["diagram", "hello.algal", "--out", "hello.png"]).message, /not "png"/);
  assert.ok(!box.exists("hello.png"));
});

test("text stays text in every format", (t) => {
  const box = sandbox(t);
  const texts = [
    '"]|`x`#1;%%{a}',
    "<script>a()</script>",
    "&lt; &x; &#60; &",
    "\\N \\\\ \\",
    "]]>--><!--",
    "*a* _b_ $$c$$",
    "it's",
  ];
  for (const text of texts) {
    const edges = [link("a", "b", { guard: { field: "f", equals: text } }), link("a", "c", { on: "fail" })];
    const file = box.write(
      "m.json",
      organism([agent("a", text), agent("b", "x\u001B\0\uFFFF"), agent("c", " ")], edges, text),
    );
    const svg = draw(box, "svg", file);
    assert.equal(textsOf(svg).filter((line) => line.text.endsWith(text)).length, 3, text);
    assert.doesNotMatch(
      svg,
      /<(script|foreignObject|a|image)\b|DOCTYPE|&(?!(amp|lt|gt|quot|#\d+);)|(?!\n)[\p{Cc}\uFFFF]/u,
    );

    const mermaid = draw(box, "mermaid", file);
    const labels = [...mermaid.matchAll(/^ {2}n\d+(?:\[| -\.?->\|)"([^"]*)"/gm)].flatMap(([, label]) =>
      label.split("<br/>"),
    );
    for (const label of labels) assert.match(label, /^(#\d+;|[\w ,?=/.\-\uFFFD])*$/);
    assert.equal(
      labels.filter((label) => label.replace(/#(\d+);/g, (_, code) => String.fromCharCode(code)).endsWith(text)).length,
      2,
    );
    assert.match(mermaid, /n0 -\.->.* n2/);
  }
});

test("no two labels overlap in an organism of 64 cells", (t) => {
  const box = sandbox(t);
  const random = seeded(2);
  const cells = random.array(64, (index) =>
    agent(`cell-${index}`, "Say something about it. ".repeat(random.int(1, 5))),
  );
  const edges = random.array(128, (index) => {
    const to = (index % 63) + 1;
    return link(
      `cell-${random.int(Math.max(0, to - 12), to - 1)}`,
      `cell-${to}`,
      random.chance(0.4) && { guard: { field: "kind", equals: "wide" } },
    );
  });
  const texts = textsOf(draw(box, "svg", box.write("m.json", organism(cells, edges))));
  assert.ok(texts.length > 64 * 3 + 128);
  const overlap = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
  assert.deepEqual(
    texts.filter((a) => texts.some((b) => a !== b && overlap(a, b))),
    [],
  );
});

test("without Graphviz, SVG says so", (t) => {
  const box = sandbox(t);
  writeStudy(box);
  assert.match(
    box.fails(["diagram", "main.algal", "--out", "a.svg"], "IO_FAILED", { env: { PATH: box.dir } }).message,
    /needs Graphviz/,
  );
  assert.equal(box.exists("a.svg"), false);
});
