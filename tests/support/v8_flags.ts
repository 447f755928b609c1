/**
 * The environment variable that disables V8's optimizing compilers in a Deno process, but not in the guests, whose
 * environment is cleared. A short command otherwise spends 40% of its CPU time on code that it never gets to run.
 */
export const BASELINE_COMPILERS = {
  DENO_V8_FLAGS: "--no-wasm-tier-up,--no-wasm-dynamic-tiering,--no-maglev,--no-turbofan,--single-threaded-gc",
};

/** Selects the defaults of V8, which users have. Deno rejects an empty value, so this names one default. */
export const OPTIMIZING_COMPILERS = { DENO_V8_FLAGS: "--turbofan" };

const MIN_EPISODES_FOR_OPTIMIZATION = 40;

/** Returns the faster of the two settings for the Armlock command that has the arguments `args`. */
export function chooseCompilers(args: string[]) {
  const episodeCount = Number(/--episodes[ =](\d+)/.exec(args.join(" "))?.[1] ?? 0);
  return episodeCount >= MIN_EPISODES_FOR_OPTIMIZATION ? OPTIMIZING_COMPILERS : BASELINE_COMPILERS;
}
