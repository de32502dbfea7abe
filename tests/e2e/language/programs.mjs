// Programs and shorthands that the tests of the language share.

/** A program named `main` around `body`. `before` holds its imports and tools. */
export function program(body, { parameters = "", result = "json", calls = 16, before = "" } = {}) {
  return `${before}program main(${parameters}) -> ${result} {\n  budget { max_agent_calls: ${calls} }\n  ${body}\n}\n`;
}

/** A scripted answer to `decide`, sure of the first label. */
export function decision(...labels) {
  const probabilities = Object.fromEntries(labels.map((label, index) => [label, index ? 0.1 : 0.9]));
  return { answers: { answer: { choice: labels[0], confidence: 0.9, probabilities } } };
}

/** Runs `main.algal`, and gives the receipt. */
export function run(box, { input = {}, responses = {}, flags = [] } = {}) {
  const files = ["--args", box.write("args.json", { input }), "--responses", box.write("responses.json", responses)];
  return box.run(["run", "main.algal", ...files, ...flags]).json;
}

export function resultOf(receipt) {
  if (receipt.outcome !== "complete") return receipt.failure ?? receipt.outcome;
  const [value] = Object.values(receipt.cells.result.outputs);
  return value;
}

export const gloss = `program gloss(word: text) -> text {
  budget { max_agent_calls: 1 }
  return generate "Define it." using word
}
`;

const study = `import gloss from "./gloss.algal"
program study(page_text: text, words: json) -> json {
  budget { max_agent_calls: 3 }
  let level = decide "How hard?" using page_text as choice { easy: "Plain", hard: "Dense" }
  let notes = match level.value {
    hard => each gloss over word in words using {} max_items 2,
    easy => []
  }
  return { sure: level.probability("hard") > 0.5, notes: notes }
}
`;

/** Writes a project of two files, and gives what runs it with these answers for the child. */
export function writeStudy(box, definitions = ["first", "second"]) {
  box.write("gloss.algal", gloss);
  box.write("main.algal", study);
  return {
    input: { "page-text": "…", words: ["a", "b"] },
    responses: { "b1-level-decide": decision("hard", "easy"), result: definitions },
  };
}
