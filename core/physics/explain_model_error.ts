import type { MjModel } from "mujoco-js";
import { dirname, resolve } from "node:path";
import type { ModelFiles } from "./model_files.ts";

/**
 * Formats a compile error as "FILE: MuJoCo's message". For an error in an included file, MuJoCo reports neither the file
 * nor the line, so each included file is passed to `loadFile` alone to find the one that raises the same error.
 */
export function explainModelError(error: unknown, source: ModelFiles, loadFile: (key: string) => MjModel): string {
  const { origin, main, files } = source;
  if (error instanceof SuppressedError || error instanceof WebAssembly.RuntimeError) {
    return `${origin}: it is too large, or nested too deeply, for MuJoCo's WebAssembly build`;
  }
  const message = getMujocoMessage(error);
  if (!/line 0$|Include error/.test(message)) return `${origin}: ${message}`;
  const includedKeys = Object.keys(files).filter((key) => key !== main && /\.(xml|mjcf)$/i.test(key));
  for (const key of includedKeys) {
    try {
      loadFile(key).delete();
    } catch (includedError) {
      const includedMessage = getMujocoMessage(includedError);
      const isSameError = message.includes(includedMessage.replace(/(, id \d+)?, line \d+$/, ""));
      if (isSameError && !includedMessage.endsWith("line 0")) {
        return `${resolve(dirname(origin), key)}: ${includedMessage}`;
      }
    }
  }
  const suffix = includedKeys.length > 0 ? `, in a file that it includes: ${includedKeys.join(", ")}` : "";
  return `${origin}: ${message.replace(/, line 0$/, "")}${suffix}`;
}

/** Returns the error's message on one line, without the prefixes that the bindings add. */
export function getMujocoMessage(error: unknown): string {
  return String((error as Error).message).replace(/^MuJoCo Error: (Could not create Spec from XML string: )?/, "")
    .trim().replace(/:?\s*\n\s*/g, "; ").replace(/^Error: /, "");
}
