/** The builds of MuJoCo that can run the physics: the WebAssembly one, which is the default, and the shared library. */
export const ENGINES = ["wasm", "native"] as const;

export type Engine = typeof ENGINES[number];
