// The TextMate grammar, under the tokenizer that VS Code uses.
import assert from "node:assert/strict";
import { globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import oniguruma from "vscode-oniguruma";
import textmate from "vscode-textmate";
import { root } from "../../support/algal.mjs";

const read = (path) => readFileSync(join(root, path), "utf8");
await oniguruma.loadWASM(readFileSync(join(root, "node_modules/vscode-oniguruma/release/onig.wasm")));
const registry = new textmate.Registry({
  onigLib: oniguruma,
  loadGrammar: () => JSON.parse(read("editors/vscode/algal.tmLanguage.json")),
});
const grammar = await registry.loadGrammar("source.algal");

/** Each token's text and innermost scope. */
function tokensOf(text) {
  let state = textmate.INITIAL;
  return text.split("\n").flatMap((line) => {
    const { tokens, ruleStack } = grammar.tokenizeLine(line, state);
    state = ruleStack;
    return tokens.map(({ startIndex, endIndex, scopes }) => [line.slice(startIndex, endIndex), scopes.at(-1)]);
  });
}

const keywordsOf = (text) =>
  tokensOf(text)
    .flatMap(([word, scope]) => (/^(keyword.control|storage)/.test(scope) ? [word] : []))
    .join(" ");

test("a contextual keyword is highlighted only where it is one", () => {
  assert.equal(keywordsOf('let a = ask "if" using via catch e { wait on box } // let'), "let ask using catch wait on");
  assert.equal(keywordsOf("repeat x from 1 max_rounds 2 { yield x } until !x"), "repeat from max_rounds yield until");
  assert.equal(keywordsOf("[ask, repeat + 1, x.yield, { until: tool }] /* if\nelse */"), "");
});

test("in the examples, every word has a scope and nothing is marked as wrong", () => {
  const tokens = globSync("examples/**/*.algal", { cwd: root }).flatMap((file) => tokensOf(read(file)));
  assert.ok(tokens.length > 500);
  assert.deepEqual(
    tokens.filter(([text, scope]) => scope.startsWith("invalid") || (scope === "source.algal" && /\w/.test(text))),
    [],
  );
});
