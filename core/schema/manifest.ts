import * as v from "valibot";
import { getRootLocation, parseJson } from "../base/json_document.ts";
import { name, object, parseWithSchema, record } from "../base/schema.ts";

export const MANIFEST_FILE = "plugin.json";
/** The scene of `check` and `dev` for a plugin whose manifest names none. */
export const DEFAULT_SCENE = "two-link";

const paramNameSchema = v.pipe(v.string(), v.regex(/^[\w-]+$/, "expected a name of letters, digits, - and _"));
const paramSchema = v.pipe(
  object({
    type: v.picklist(["number", "string", "boolean", "file", "json"]),
    default: v.optional(v.unknown()),
    description: v.optional(v.string()),
  }),
  v.check(
    ({ type, default: value = null }) =>
      value === null || type === "json" || typeof value === (type === "file" ? "string" : type as string),
    ({ input }) => `the default, ${JSON.stringify(input.default)}, is not a ${input.type}`,
  ),
);

const manifestSchema = object({
  /** A display name. Commands identify a plugin by the name of its directory. */
  name: v.optional(v.string()),
  description: v.optional(v.string()),
  /** The declared parameters. If this key is absent, the plugin accepts any parameter. */
  params: v.optional(record(paramSchema, paramNameSchema)),
  /** The permissions that the plugin requests. It gets only those that the operator also grants. */
  needs: v.optional(
    object({
      read: v.optional(v.array(v.pipe(v.string(), v.nonEmpty("expected a path"))), []),
      net: v.optional(v.array(name), []),
      llm: v.optional(v.boolean(), false),
    }),
    {},
  ),
  /** The built-in scene on which `check` runs the plugin. The default is the first scene in which it can act. */
  scene: v.optional(name),
  /** Whether `check` also runs the checks of the learner exercise. */
  exercise: v.optional(v.boolean(), false),
  /** Whether to call the entry file's `prepare` export once, before any episode. */
  prepare: v.optional(v.boolean(), false),
});

export type Manifest = v.InferOutput<typeof manifestSchema>;

/** Parses plugin.json. Without `bytes`, returns the defaults for a plugin that has no manifest. */
export function parseManifest(file: string, bytes: Uint8Array = new TextEncoder().encode("{}")): Manifest {
  const document = parseJson(file, bytes);
  return parseWithSchema(manifestSchema, document.value, getRootLocation(document));
}
