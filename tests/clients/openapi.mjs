// Validates an OpenAPI document, and real exchanges against it.
//
// It reads {document, exchanges: [{path, method, input, status, output}]} and prints the faults.
import { json } from "node:stream/consumers";

import { Validator } from "@seriousme/openapi-schema-validator";
import Ajv from "ajv/dist/2020.js";
import addFormats from "ajv-formats";

const { document, exchanges } = await json(process.stdin);
const validator = new Validator();
const { valid, errors } = await validator.validate(document);
if (!valid) throw new Error(`not an OpenAPI document: ${JSON.stringify(errors, null, 2)}`);
const { paths } = validator.resolveRefs();

// The document leaves room for later fields. Here a field that it does not describe is a fault.
function closed(schema) {
  if (Array.isArray(schema)) return schema.map(closed);
  if (schema === null || typeof schema !== "object") return schema;
  const copy = Object.fromEntries(Object.entries(schema).map(([key, it]) => [key, closed(it)]));
  return copy.type === "object" ? { additionalProperties: false, ...copy } : copy;
}

const ajv = addFormats(new Ajv({ allErrors: true, allowUnionTypes: true }));
// Rust's unsigned integers, whose schemas also give their bounds.
for (const bits of ["", 8, 16, 32, 64]) ajv.addFormat(`uint${bits}`, true);

const faults = [];
function check(what, { content }, value) {
  const validate = ajv.compile(closed(content["application/json"].schema));
  if (!validate(value)) faults.push(`${what}: ${JSON.stringify({ value, errors: validate.errors })}`);
}
for (const { path, method, input, status, output } of exchanges) {
  const { requestBody, responses } = paths[path][method];
  if (requestBody && status === 200) check(`input of ${path}`, requestBody, input);
  check(`${status} from ${path}`, responses[status] ?? responses[`${String(status)[0]}XX`], output);
}
console.log(JSON.stringify(faults));
