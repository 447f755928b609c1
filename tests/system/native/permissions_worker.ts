// A command that sends the main thread what its worker can do with native code.
import { getThreadEngine } from "../../../core/physics/native/library.ts";
import type { CommandContext } from "../../../core/runtime/context.ts";

export default async function reportPermissions(libraryPath: string, { requestMainThread }: CommandContext) {
  const attempts = [() => Deno.dlopen(libraryPath, {}), () => Deno.UnsafePointer.of(new Uint8Array(1))];
  const errors = await Promise.all(
    attempts.map((attempt) => Promise.try<unknown, []>(attempt).catch(({ name }) => name)),
  );
  await requestMainThread({ engine: getThreadEngine(), errors });
  return 0;
}
