// Whatever is wrong with a source file, the error says where, and what to do.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { globSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { root, sandbox } from "../../support/algal.mjs";
import { seeded } from "../../support/random.mjs";
import { assertValid } from "../../support/schema.mjs";
import { gloss, program, writeStudy } from "./programs.mjs";

function refusal(box, text) {
  const result = box.run(["compile", box.write("main.algal", text)]).expect(2);
  return assertValid("error", JSON.parse(result.stderr)).error;
}

const importing = (path) => program("return 1", { before: `import other from ${JSON.stringify(path)}\n` });
const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

// The error must span exactly what stands between « and ».
const MISTAKES = [
  ["return «wrod»", /unknown name wrod; did you mean `word`/],
  ['return ["😀", «nope»]', /unknown name nope/],
  ["return «'»a'", /double quotes/],
  ['return «"open»', /not closed/],
  ['return «"C:\\dir"»', /bad escape/],
  ["return «1e999»", /too large/],
  ["«#» note", /comment starts with/],
  ["«/*» open", /never closed/],
  ["«retrun» 1", /did you mean `return`/],
  ['return «genrate» "x" using word', /did you mean `generate`/],
  ['return generate "x" «usign» word', /did you mean `using`/],
  ["return data.«text»", /reserved/],
  ["return gloss«(»word)", /call name using/],
  ["return if data «=» 1 { 1 } else { 2 }", /`==` compares/],
  ["return [if data { 1 } «]»", /both arms/],
  ['return 1 + «"a"»', /needs a number, but this is text/],
  ['return «"a"» + data.x', /needs a number/],
  ["return word < «1»", /needs text/],
  ["return if «word» { 1 } else { 2 }", /needs a boolean/],
  ['return «if data { 1 } else { "a" }»', /one arm gives a number and another gives text/],
  ["return «d.confidense»", /did you mean `confidence`/],
  ['return d.probability(«"c"»)', /unknown label c/],
  ["return d.probability(«word»)", /known before the run/],
  ["return match «d» { a => 1, b => 2 }", /its `.value`/],
  ["return «match d.value { a => 1 }»", /no arm for b/],
  ["return «match d.value { a => 1, _ => 2 }»", /no wildcard/],
  ["return { a: 1, «a»: 2 }", /twice/],
  ["let word = «1» return 1", /already defined/],
  ["return «word»", /declared to give json/],
  ['return [«generate "x" using 1»]', /cannot stand inside an expression/],
  ["let x = generate «data» using 1 return 1", /instruction must be text/],
  ["return call «glos» using {}", /did you mean `gloss`/],
  ["return call gloss using «{}»", /needs the argument word/],
  ["return call gloss using { «words»: word }", /did you mean `word`/],
  ["return call gloss using { word: «1» }", /needs text/],
  ["return each gloss over word in «word» using {} max_items 2", /needs a list/],
  ["return each gloss over word in data using {} max_items «65»", /from 1 to 64/],
  ['let a = ask "?" using 1 return a != «"denny"»', /did you mean `deny`/],
  ['let a = ask "?" using 1 catch { "deny" } return a != «"denny"»', /did you mean `deny`/],
  ['let a = if data { "skip" } else { ask "?" using 1 } return a != «"no"»', /labels are skip, approve, deny/],
  ['let a = ask "Use " «+» word using 1 return 1', /one fixed string/],
  ['let a = generate "x" using word«,» data return 1', /go in a record/],
  ["return if data «and» data { 1 } else { 2 }", /&&/],
  ["return if data { 1 } «elif» data { 2 } else { 3 }", /`else if`/],
  ["let my«-»name = 1 return 1", /write `_`/],
  ["return [«box»]", /is an inbox, not a value/],
  ["return send to «box» using 1", /an outbox/],
  ["return repeat x from 1 max_rounds 2 { yield «word» } until true", /starts as json, but a round yields text/],
  ["let y = if data { let z = 1 yield z } else { 2 } return «z»", /unknown name z/],
];

test("each mistake is pointed at, with advice", (t) => {
  const box = sandbox(t);
  box.write("gloss.algal", gloss);
  const options = { parameters: "word: text, data: json, box: inbox", before: 'import gloss from "./gloss.algal"\n' };
  for (const [body, message] of MISTAKES) {
    const marked = program(`let d = decide "?" using 1 as choice { a: "", b: "" }\n${body}`, options);
    const error = refusal(box, marked.replace(/[«»]/g, ""));
    const { start, end } = error.diagnostic.span;
    assert.match(error.message, message, body);
    assert.deepEqual([start.offset, end.offset], [marked.indexOf("«"), marked.indexOf("»") - 1], body);
    assert.deepEqual([start.line, start.column], [5, body.indexOf("«") + 1], body);
  }
});

test("an error in an import shows the chain, the line and a suggestion", (t) => {
  const box = sandbox(t);
  writeStudy(box);
  box.write("gloss.algal", gloss.replace("using word", "using wrod").replaceAll("\n", "\r\n"));
  assert.equal(
    box.run(["run", "main.algal", "--diagnostic-format", "text"]).expect(2).stderr,
    `PARSE_FAILED: unknown name wrod
At gloss.algal:3:38
Imported from main.algal:1:1 -> ./gloss.algal
3 |   return generate "Define it." using wrod
  |                                      ^^^^
help: did you mean \`word\`?
`,
  );
});

test("an excerpt of a long line is cut around the span, and is plain ASCII", (t) => {
  const padding = `"${"é\u202E".repeat(60)}"`;
  const { diagnostic } = refusal(sandbox(t), program(`return [${padding},\tnope, ${padding}]`));
  const [{ text, highlight }] = diagnostic.excerpt.lines;
  assert.equal(text.slice(highlight.start, highlight.start + highlight.length), "nope");
  assert.match(text, /^\.\.\..*\\tnope.*\.\.\.$/);
  assert.equal(diagnostic.truncated, true);
});

test("each limit is reached, and one more is refused", (t) => {
  const box = sandbox(t);
  const list = (count) => `[${times(count, () => "1").join(",")}]`;
  const limits = [
    [16, /nest at most 16/, (n) => program(`return ${"(".repeat(n)}1${")".repeat(n)}`)],
    [24, /24 bindings/, (n) => program(`${times(n, (i) => `let v${i} = 1`).join("\n")} return 1`)],
    [16, /16 parameters/, (n) => program("return 1", { parameters: times(n, (i) => `p${i}: json`).join() })],
    [64, /64 items/, (n) => program(`return ${list(n)}`)],
    [40, /40 characters/, (n) => program(`let ${"v".repeat(n)} = 1 return 1`)],
    [16, /16 labels/, (n) => program(`return decide "?" using 1 as choice { ${times(n, (i) => `l${i}: ""`).join()} }`)],
    [15, /expression at 3:10 is too large or too deep/, (n) => program(`return 1${" + 1".repeat(n)}`)],
    [
      21,
      /needs 67 cells/,
      (n) => program(`${times(n, (i) => `let v${i} = generate "a" using 1`).join("\n")} return 1`, { calls: 64 }),
    ],
    [
      2,
      /may need 3 agent calls.*write `max_agent_calls: 3`/,
      (n) =>
        program(`return repeat x from 0 max_rounds ${n} { let a = ask "?" using x yield x } until true`, { calls: 2 }),
    ],
    [
      63,
      /1024 expressions/,
      (n) => program(`${times(15, (i) => `let v${i} = ${list(63)}`).join("\n")} return ${list(n)}`),
    ],
    [65_536, /65536 bytes/, (n) => program("return 1").padEnd(n)],
  ];
  for (const [most, message, make] of limits) {
    box.ok(["compile", box.write("main.algal", make(most))]);
    assert.match(refusal(box, make(most + 1)).message, message);
  }
  assert.match(refusal(box, ";".repeat(8193)).message, /8192 tokens/);
  assert.match(
    refusal(box, program('return decide "" using 1 as choice { a: "" }')).message,
    /step at 3:10.*must not be empty/,
  );
});

test("an import cannot leave the root, by its spelling or by a link", (t) => {
  const box = sandbox(t);
  box.write("../outside.algal", gloss);
  box.write("lib/gloss.algal", gloss);
  symlinkSync(box.path("../outside.algal"), box.path("link.algal"));
  symlinkSync(box.path(".."), box.path("up"));
  execFileSync("mkfifo", [box.path("pipe.algal")]);
  const cases = {
    "../outside.algal": /outside the project's root/,
    "./lib/../../work/lib/gloss.algal": /outside the project's root/,
    [box.path("../outside.algal")]: /must start with/,
    "./link.algal": /symbolic links/,
    "./up/outside.algal": /symbolic links/,
    "./pipe.algal": /not a regular file/,
    "./lib//gloss.algal": /no empty part/,
    "./lib\\gloss.algal": /no backslash/,
    "./lib/gloss.algal\0.algal": /control character/,
    "./lib/gloss": /must end in .algal/,
    "./lib/glos.algal": /did you mean `gloss.algal`/,
    "./main.algal": /cycle/,
  };
  for (const [path, message] of Object.entries(cases)) {
    const error = refusal(box, importing(path));
    assert.match(error.message, /^main.algal:1:1: /);
    assert.match(error.message, message);
  }
  box.write("main.algal", importing("../outside.algal"));
  assert.equal(box.ok(["check", "main.algal", "--source-root", ".."]).source.entry, "work/main.algal");
  assert.match(box.fails(["check", "main.algal", "--source-root", "lib"]).message, /outside the source root/);
});

test("imports go eight levels deep, whichever way a file is first reached", (t) => {
  const box = sandbox(t);
  for (let level = 1; level <= 9; level++)
    box.write(`f${level}.algal`, level === 9 ? gloss : importing(`./f${level + 1}.algal`));
  assert.equal(box.ok(["check", "f1.algal"]).source.files, 9);
  assert.equal(refusal(box, importing("./f1.algal")).diagnostic.imports.length, 8);
  assert.match(refusal(box, `import short from "./f5.algal"\n${importing("./f1.algal")}`).message, /at most 8 deep/);
});

test("a file that is missing or in another encoding is named as such", (t) => {
  const box = sandbox(t);
  assert.equal(box.fails(["check", "none.algal"], "PARSE_FAILED").diagnostic.excerptUnavailable, "source-not-provided");
  assert.match(refusal(box, Buffer.from(`\uFEFF${gloss}`, "utf16le")).message, /1:1: the file is in UTF-16/);
  assert.match(refusal(box, Buffer.from(`\n// café\n${gloss}`, "latin1")).message, /1:1: line 2 .* not UTF-8/);
  assert.match(refusal(box, `// note\n${gloss}`.replaceAll("\n", "\r")).message, /CR alone/);
  assert.match(refusal(box, "").message, /1:1: expected `program`/);
});

test("mangled programs compile or give a located error", (t) => {
  const box = sandbox(t);
  const random = seeded(4);
  for (const file of globSync("steps/*", { cwd: join(root, "examples") }))
    box.write(file, readFileSync(join(root, "examples", file)));
  const programs = globSync(join(root, "examples/*.algal"))
    .sort()
    .map((file) => readFileSync(file, "utf8").match(/"(?:\\.|[^"])*"|\w+|\s+|->|[=!]=|=>|./g));
  for (let round = 0; round < 150; round++) {
    const words = [...random.pick(programs)];
    const stray = () =>
      random.chance(0.9) ? random.pick(random.pick(programs)) : String.fromCharCode(random.int(0, 255));
    words.splice(random.int(0, words.length), random.int(0, 3), ...random.array(random.int(0, 2), stray));
    const text = Buffer.from(words.join(""), "latin1");
    const result = box.run(["diagram", box.write("main.algal", text)]);
    if (result.status !== 0) assertValid("source-error", result.expect(2).error.diagnostic);
  }
});
