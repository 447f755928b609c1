// The schemas of the fields that any server may omit from a response.
import * as v from "valibot";

export const optionalText = v.nullish(v.string(), "");
export const tokenCount = v.nullish(v.pipe(v.number(), v.safeInteger(), v.minValue(0)), 0);
