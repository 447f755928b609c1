import { dirname } from "node:path";
import packageJson from "../../package.json" with { type: "json" };

/** The directory that contains Armlock's `main.ts`. */
export const INSTALLATION_DIRECTORY: string = dirname(dirname(import.meta.dirname!));

export const VERSION: string = packageJson.version;
