/** Returns the path of the program `name`. It searches `preferredDirectories`, then the absolute directories of PATH. */
export function findProgram(name: string, ...preferredDirectories: string[]): string | undefined {
  const directories = [...preferredDirectories, ...Deno.env.get("PATH")?.split(":") ?? []];
  return directories.map((directory) => `${directory}/${name}`).find((path, index) => {
    try {
      return directories[index].startsWith("/") && Deno.statSync(path).isFile;
    } catch {
      return false;
    }
  });
}
