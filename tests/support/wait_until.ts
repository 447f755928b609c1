/** This timeout only keeps a failing test from hanging. */
const TIMEOUT_MS = 40_000;

/** Polls `condition` until it returns a truthy value. An exception counts as false. */
export async function waitUntil(condition: () => unknown) {
  for (const deadline = Date.now() + TIMEOUT_MS; !await Promise.try(condition).catch(() => false);) {
    if (Date.now() > deadline) throw new Error(`Timed out after ${TIMEOUT_MS} ms waiting for ${condition}`);
    await new Promise((resolve) => setTimeout(resolve, 10));
  }
}
