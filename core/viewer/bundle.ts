// Bundles the sources in browser/ at run time, so that an installation needs no build step and no built file.
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import * as esbuild from "esbuild";
// `deno install --global` keeps only the packages that some module imports.
import type {} from "mediabunny";
import type {} from "three";
import type {} from "uplot";
import { RefusedError } from "../base/errors.ts";

/** The npm packages that the browser code imports. Each value is the path from its entry file to its licence. */
const LICENSE_PATHS = { three: "../../LICENSE", uplot: "../../LICENSE", mediabunny: "../../../../LICENSE" };
const LIBRARIES = Object.keys(LICENSE_PATHS);

/** Both texts have LF line endings, which a browser also converts them to before it checks their CSP hashes. */
export interface ViewerBundle {
  /** A classic script that is safe inside a `<script>` element. It starts with the libraries' licences. */
  script: string;
  style: string;
}

/** The libraries are in Deno's cache and not in a node_modules directory, so Deno must resolve them. */
const libraryResolver: esbuild.Plugin = {
  name: "resolve-libraries",
  setup: (build) =>
    build.onResolve(
      { filter: new RegExp(`^(${LIBRARIES.join("|")})(/|$)`) },
      ({ path }) => ({ path: resolveLibraryFile(path) }),
    ),
};

/**
 * Call this on the main thread: esbuild is a child process, which a restricted worker cannot start. It reads only
 * Armlock's own sources and libraries.
 *
 * @param entryPoints A script and a style sheet, relative to the directory browser/.
 * @throws RefusedError if esbuild cannot start, or a source file is missing.
 */
export async function bundleViewer(entryPoints: string[] = ["./main.ts", "./style/main.css"]): Promise<ViewerBundle> {
  try {
    const { outputFiles } = await esbuild.build({
      absWorkingDir: join(import.meta.dirname!, "browser"),
      entryPoints,
      outdir: "in-memory",
      write: false,
      bundle: true,
      minify: true,
      // Without this, esbuild would apply the tsconfig.json of a project that has Armlock as a dependency.
      tsconfigRaw: { compilerOptions: { alwaysStrict: true } },
      banner: { js: Object.entries(LICENSE_PATHS).map(formatLicenseComment).join("\n") },
      legalComments: "none",
      logLevel: "silent",
      plugins: [libraryResolver],
    });
    const [script, style] = [".js", ".css"].map((suffix) => outputFiles.find(({ path }) => path.endsWith(suffix))!);
    // esbuild escapes "</script", but not "<!--", which also changes how HTML parses a script element.
    return { script: script.text.replaceAll("<!--", "\\x3c!--"), style: style.text };
  } catch (error) {
    throw new RefusedError(`Cannot bundle the viewer with esbuild: ${(error as Error).message}. Reinstall Armlock`);
  } finally {
    await esbuild.stop();
  }
}

function resolveLibraryFile(specifier: string): string {
  return fileURLToPath(import.meta.resolve(specifier));
}

function formatLicenseComment([library, licensePath]: [string, string]): string {
  const license = Deno.readTextFileSync(join(resolveLibraryFile(library), licensePath));
  return `/*! ${library}\n${license.replaceAll("\r\n", "\n")}*/`;
}
