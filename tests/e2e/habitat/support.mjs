import { cpSync } from "node:fs";
import { join } from "node:path";
import { root, sandbox } from "../../support/algal.mjs";
import { digest } from "../../support/canonical.mjs";
import { edge, exposing, organism } from "../../support/organisms.mjs";

/** A sandbox that holds the files of examples/habitat. */
export function habitat(t) {
  const box = sandbox(t);
  cpSync(join(root, "examples/habitat"), box.dir, { recursive: true });
  return box;
}

/** An organism from `q` to `a` by one model call. */
export function asker(name, prompt = name) {
  const cells = [
    { id: "in", kind: "input", outputs: { q: "text" } },
    { id: "ask", kind: "agent", inputs: { q: "text" }, prompt, output: { kind: "text" } },
  ];
  return organism(name, cells, [edge("in.q", "ask.q")], exposing({ q: "in.q" }, { a: "ask.out" }));
}

/** Cases that expect "yes". The last is the holdout, and the one before it the validation. */
export function questions(count) {
  const split = (index) => ["holdout", "validation"][count - 1 - index] ?? "train";
  return Array.from({ length: count }, (_, index) => ({
    id: `c${index}`,
    split: split(index),
    args: { q: `question-${split(index)}-${index}` },
    expect: { a: "yes" },
  }));
}

export function foundryOf(box, names, cases, extra) {
  const candidates = names.map((name) => box.write(`${name}.json`, asker(name, `prompt-${name}`)));
  return box.write("config.json", { contract: "algal.foundry.config.v1", candidates, cases, ...extra });
}

function altered(value) {
  if (typeof value === "boolean") return !value;
  if (typeof value === "number") return value + 1;
  if (value === null || value.startsWith("sha256:")) return digest("something else");
  return { complete: "failed", train: "validation", validation: "train", holdout: "train" }[value] ?? `${value}x`;
}

/** `[path, copy]` for each way to change one value of `document` or drop the last item of one of its arrays. */
export function* forgeries(document, path = "") {
  if (document === null || typeof document !== "object") return yield [path, altered(document)];
  if (Array.isArray(document) && document.length) yield [`${path}.pop`, document.slice(0, -1)];
  for (const [key, child] of Object.entries(document))
    for (const [where, forged] of forgeries(child, `${path}.${key}`))
      yield [where, Array.isArray(document) ? document.with(key, forged) : { ...document, [key]: forged }];
}
