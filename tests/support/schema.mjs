// Validation against schemas/NAME.schema.json (draft 2020-12). Schemas refer to each other by file name.
import assert from "node:assert/strict";
import { globSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import Ajv from "ajv/dist/2020.js";
import { root } from "./algal.mjs";

const ajv = new Ajv({ allowUnionTypes: true, strictTypes: false, strictTuples: false, validateFormats: false });
for (const file of globSync(join(root, "schemas/*.schema.json")))
  ajv.addSchema(JSON.parse(readFileSync(file, "utf8")), basename(file));

/** Why `value` does not fit, or null if it does. `name` is such as `receipt` or `manifest#/$defs/cell`. */
export function schemaErrors(name, value) {
  const validate = ajv.getSchema(name.replace(/(?=#)|$/, ".schema.json"));
  assert.ok(validate, `there is no schema named ${name}`);
  if (validate(value)) return null;
  return validate.errors
    .map((error) => `${error.instancePath} ${error.message} ${JSON.stringify(error.params)}`)
    .join("\n");
}

export function assertValid(name, value) {
  const errors = schemaErrors(name, value);
  if (errors) assert.fail(`not a valid ${name}:\n${errors}\n${JSON.stringify(value).slice(0, 2000)}`);
  return value;
}
