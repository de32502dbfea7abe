// GitHub's own descriptions of its API: which requests exist, and what a reply must look like.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import Ajv from "ajv";
import { buildClientSchema, execute, parse, validate } from "graphql";
import { root } from "./algal.mjs";

const load = (file) => JSON.parse(readFileSync(join(root, "node_modules/@octokit", file), "utf8"));
const { paths, components } = load("openapi/generated/api.github.com.json");
const introspection = load("graphql-schema/schema.json");
const graphqlSchema = buildClientSchema(introspection.data ?? introspection, { assumeValid: true });

const follow = (node) =>
  node.$ref
    ? follow(
        node.$ref
          .split("/")
          .slice(2)
          .reduce((at, key) => at[key], components),
      )
    : node;

/** The schema with its references filled in, and OpenAPI's `nullable` in JSON Schema's terms. */
function plain(node) {
  if (Array.isArray(node)) return node.map(plain);
  if (node === null || typeof node !== "object") return node;
  const { nullable, example, examples, discriminator, ...rest } = follow(node);
  const schema = Object.fromEntries(Object.entries(rest).map(([key, value]) => [key, plain(value)]));
  return nullable ? { anyOf: [{ type: "null" }, schema] } : schema;
}

/** `value`, with a blank for each member that the schema requires and it lacks. */
function complete(node, value) {
  const schema = follow(node);
  if (value === null || (value === undefined && schema.nullable)) return null;
  if (schema.allOf) return schema.allOf.reduce((sofar, part) => complete(part, sofar), value);
  const choices = schema.oneOf ?? schema.anyOf;
  if (choices && value === undefined) return complete(choices[0], value);
  if (schema.type === "array") return (value ?? []).map((item) => complete(schema.items, item));
  if (schema.properties) {
    const names = new Set([...(schema.required ?? []), ...Object.keys(value ?? {})]);
    const member = (name) => [name, complete(schema.properties[name] ?? {}, value?.[name])];
    return Object.fromEntries([...names].map(member));
  }
  if (value !== undefined) return value;
  const blanks = { string: "", integer: 1, number: 1, boolean: false };
  return schema.enum?.[0] ?? blanks[schema.type] ?? {};
}

const ajv = new Ajv({ strict: false, validateFormats: false, validateSchema: false, code: { optimize: false } });
const validators = new Map();

/** Checks a GET of `/repos/{owner}/{repo}` + `route` against the description, and gives the whole reply. */
export function restReply(route, query, value) {
  const operation = paths[`/repos/{owner}/{repo}${route}`].get;
  const allowed = operation.parameters.map((parameter) => follow(parameter).name);
  for (const name of query.keys()) assert.ok(allowed.includes(name), `${route} has no parameter ${name}`);
  const { schema } = follow(operation.responses[200]).content["application/json"];
  if (!validators.has(route)) validators.set(route, ajv.compile(plain(schema)));
  const reply = complete(schema, value);
  const isValid = validators.get(route);
  assert.ok(isValid(reply), `the reply to ${route} is not GitHub's: ${ajv.errorsText(isValid.errors)}`);
  return reply;
}

const documents = new Map();

/** Runs a query, which must be valid and no mutation, against `rootValue`. */
export function graphqlReply({ query, variables }, rootValue) {
  if (!documents.has(query)) {
    const document = parse(query);
    assert.deepEqual(validate(graphqlSchema, document), []);
    for (const { operation } of document.definitions) assert.equal(operation, "query");
    documents.set(query, document);
  }
  const reply = execute({
    schema: graphqlSchema,
    document: documents.get(query),
    variableValues: variables,
    rootValue,
  });
  assert.equal(reply.errors, undefined);
  return reply;
}
