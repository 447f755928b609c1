import type { CheckDescription } from "../../grading/describe_scores.ts";

/** The result of a function check, or of a check against the plugin contract. */
export interface Finding extends CheckDescription {
  name: string;
}
