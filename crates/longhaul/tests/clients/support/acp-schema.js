// @ts-check
// Checks an agent's messages against the JSON Schema that ships with the SDK.
import { createRequire } from "node:module";
import { Ajv2020 } from "ajv/dist/2020.js";

const { $defs } = createRequire(import.meta.url)("@agentclientprotocol/sdk/schema/v1/schema.json");

/** The schema allows any further key, and clients drop a misspelt one without a word. This forbids them. */
function close(schema) {
  if (typeof schema !== "object" || schema === null) return;
  Object.values(schema).forEach(close);
  for (const field of [...Object.values(schema.properties ?? {}), schema.items])
    if (JSON.stringify(field)?.includes('"$ref"')) field.unevaluatedProperties = false;
}
close($defs);
const ajv = new Ajv2020({ strict: false, validateFormats: false }).addSchema({ $defs }, "acp");
const validators = new Map();

function problemWith(name, value) {
  if (!validators.has(name))
    validators.set(name, ajv.compile({ $ref: `acp#/$defs/${name}`, unevaluatedProperties: false }));
  const validate = validators.get(name);
  return validate(value) ? undefined : `It is no ${name}: ${ajv.errorsText(validate.errors)}`;
}

/** What is wrong with `message`, if anything. `asked` maps the ids of the client's requests to their methods. */
export function problemWithMessage(message, asked) {
  if (message.jsonrpc !== "2.0") return "It is not JSON-RPC 2.0";
  if ("error" in message) return problemWith("Error", message.error);
  const isResponse = !("method" in message);
  const method = isResponse ? asked.get(message.id) : message.method;
  if (method?.startsWith("_longhaul/")) return undefined;
  const suffix = isResponse ? "Response" : "id" in message ? "Request" : "Notification";
  const name = Object.keys($defs).find((name) => name.endsWith(suffix) && $defs[name]["x-method"] === method);
  if (!method || !name) return `The protocol has no such ${suffix}`;
  return problemWith(name, isResponse ? message.result : message.params);
}
