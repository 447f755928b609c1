// `deno install --global` keeps only the packages that some module imports.
import "dejavu-fonts-ttf/package.json" with { type: "json" };

/** What resvg needs to rasterize a figure. The fonts are bundled, because a server or a container may have none. */
export interface PngResources {
  wasm: Uint8Array;
  fonts: Uint8Array[];
}

/** Call this on the main thread, because a restricted worker cannot read these packages' files. */
export function readPngResources(): PngResources {
  const readPackageFile = (specifier: string): Uint8Array => Deno.readFileSync(new URL(import.meta.resolve(specifier)));
  return {
    wasm: readPackageFile("@resvg/resvg-wasm/index_bg.wasm"),
    fonts: ["DejaVuSans", "DejaVuSans-Bold"].map((name) => readPackageFile(`dejavu-fonts-ttf/ttf/${name}.ttf`)),
  };
}
