import { FIXTURES, type TestDirectory } from "./armlock.ts";

export const SOLUTION = Deno.readTextFileSync(`${FIXTURES}/exercise/solution.ts`);

/** Replaces the stubs in the exercise `file` with the solution, after applying `edit` to it. Keeps `start`. */
export function writeSolution(directory: TestDirectory, file: string, edit = (solution: string) => solution) {
  const solution = file.endsWith(".py") ? Deno.readTextFileSync(`${FIXTURES}/exercise/solution.py`) : SOLUTION;
  const exerciseSource = directory.readFile(file);
  const importLine = /^(import type|from armlock) .*$/m.exec(exerciseSource)![0];
  directory.writeFile(
    file,
    `${importLine}\n${edit(solution)}\n${exerciseSource.slice(exerciseSource.search(/^(\/\/|#) This part is done/m))}`,
  );
}
