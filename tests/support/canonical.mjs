// Canonical JSON as JavaScript defines it, to judge ALGAL's by. It shares no code with the kernel.
import { hash } from "node:crypto";

/** An object lists keys that are array indexes first and in numeric order, which is the canonical rule too. */
function sortMembers(_key, value) {
  if (value === null || typeof value !== "object" || Array.isArray(value)) return value;
  return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)));
}

export function canonical(value) {
  return JSON.stringify(value, sortMembers);
}

export function digest(value) {
  return `sha256:${hash("sha256", canonical(value))}`;
}

/** The receipt with the `digest` member that its other members call for. */
export function sealed({ digest: _, ...body }) {
  return { ...body, digest: digest(body) };
}
