// Reads the submitters from the YAML file that Ruby writes into a Gradescope export.
import { defineMappingTag, defineScalarTag, defineSequenceTag, FAILSAFE_SCHEMA, load, mapTag, seqTag } from "js-yaml";
import * as v from "valibot";
import { InputError } from "../base/errors.ts";

export interface Submitter {
  fullName?: string;
  studentId?: string;
  email?: string;
}

/** Every scalar stays a string, so that an id keeps its leading zeros. Ruby's own tags, such as !binary, are ignored. */
const YAML_SCHEMA = FAILSAFE_SCHEMA.withTags(
  defineScalarTag("!", { matchByTagPrefix: true, resolve: (source) => source, identify: () => false }),
  defineSequenceTag("!", { ...seqTag, matchByTagPrefix: true }),
  defineMappingTag("!", { ...mapTag, matchByTagPrefix: true }),
);

const text = v.nullish(v.string(), "");
const metadataSchema = v.record(
  v.string(),
  v.object({ ":submitters": v.array(v.object({ ":name": text, ":sid": text, ":email": text })) }),
);

/** Returns the submitters by the name of their submission's directory. */
export function parseSubmitters(fileName: string, bytes: Uint8Array): Map<string, Submitter[]> {
  try {
    const metadata = v.parse(metadataSchema, load(new TextDecoder().decode(bytes), { schema: YAML_SCHEMA }));
    return new Map(
      Object.entries(metadata).map(([name, submission]) => [
        name,
        submission[":submitters"].map((each) => ({
          fullName: each[":name"],
          studentId: each[":sid"],
          email: each[":email"],
        })),
      ]),
    );
  } catch (error) {
    throw new InputError(`Cannot read Gradescope's ${fileName}: ${(error as Error).message.split("\n")[0]}`);
  }
}
