// The manual's programs compile, and its commands print what it says that they do.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { stripVTControlCharacters } from "node:util";
import { binary, root, sandbox } from "../../support/algal.mjs";

const read = (path) => readFileSync(join(root, path), "utf8");

function onTerminal(box, command) {
  const env = { ...box.env, SHELL: "/bin/sh", PATH: `${dirname(binary)}:${box.env.PATH}` };
  const { stdout, status } = spawnSync("script", ["-qec", command, "/dev/null"], {
    cwd: box.dir,
    env,
    encoding: "utf8",
  });
  return { status, shown: stripVTControlCharacters(stdout).replaceAll("\r", "") };
}

for (const page of ["tutorial", "language", "diagrams"])
  test(`docs/${page}.md is true`, (t) => {
    const box = sandbox(t);
    const blocks = [
      ...read(`docs/${page}.md`).matchAll(/^```(algal|json|console)(?: title="(.*)")?\n([\s\S]*?)^```$/gm),
    ];
    assert.ok(blocks.length > 1);
    for (const [, language, file, text] of blocks) {
      if (language !== "console") box.write(file, text);
      if (language === "algal" && file !== "slip.algal") box.ok(["check", file]);
      for (const [, command, expected] of language === "console"
        ? text.matchAll(/^\$ (.*)\n((?:(?!\$ ).*\n)*)/gm)
        : []) {
        const { status, shown } = onTerminal(box, command);
        assert.ok(shown.includes(expected), `${command} showed:\n${shown}`);
        assert.equal(status === 2, expected.startsWith("PARSE_FAILED"), shown);
      }
    }
  });

test("the table of docs/expressions.md is true", (t) => {
  const box = sandbox(t);
  const rows = [...read("docs/expressions.md").matchAll(/^\| `(.*)` \| `(.*)` \| `(.*)` \| (\d+) \|$/gm)];
  assert.ok(rows.length >= 5);
  for (const [row, ...columns] of rows) {
    const [program, inputs, result, fuel] = columns.map((column) => JSON.parse(column));
    const ports = Object.fromEntries(Object.keys(inputs).map((name) => [name, "json"]));
    const cells = [
      { id: "in", kind: "input", outputs: ports },
      {
        id: "it",
        kind: "expr",
        inputs: ports,
        expr: { contract: "algal.expr.v1", program },
        output: { kind: "json", schema: {} },
      },
    ];
    const edges = Object.keys(ports).map((port) => ({ from: { cell: "in", port }, to: { cell: "it", port } }));
    const manifest = box.write("m.json", {
      contract: "algal.organism.v1",
      key: "organism:row",
      name: "Row",
      cells,
      edges,
    });
    const { it } = box.ok(["run", manifest, "--args", box.write("args.json", { in: inputs })]).cells;
    assert.deepEqual([it.outputs?.out, it.work - 100], [result, fuel], row);
  }
});
