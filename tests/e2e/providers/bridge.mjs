#!/usr/bin/env node
// A stand-in for Apple's bridge. It appends each request to bridge.log, and misbehaves as BRIDGE says.
import { appendFileSync } from "node:fs";
import { createInterface } from "node:readline";

const mode = process.env.BRIDGE;

function answer({ id, schema, expectJson }) {
  if (mode === "exit") process.exit(1);
  if (mode === "stray") return { id: "other", ok: true, value: "x" };
  if (mode) return { id, ok: false, error: { code: mode } };
  if (schema?.properties?.list) return { id, ok: false, error: { code: "arraySchemaRequiresItems" } };
  return { id, ok: true, value: expectJson ? { list: [1] } : (schema.enum?.[0] ?? "on device") };
}

if (process.argv[2] === "--check") {
  console.log(JSON.stringify({ available: !mode, provider: "apple", reason: mode }));
} else {
  for await (const line of createInterface(process.stdin)) {
    appendFileSync("bridge.log", `${JSON.stringify({ pid: process.pid, ...JSON.parse(line) })}\n`);
    if (mode !== "silent") console.log(JSON.stringify(answer(JSON.parse(line))));
  }
}
