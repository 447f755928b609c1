// A supervisor for a test to kill. Its guest inherits standard output, so that pipe closes only when both have exited.
import { confine } from "../../../../sandbox/confinement/confine.ts";

const { backend, command, policy, launcherPath, isDelayed } = JSON.parse(Deno.args[0]);
const argv = confine(backend, command, policy, launcherPath);
// A delayed guest is launched when its standard input closes, which happens when this process exits.
const script = isDelayed ? 'echo waiting; read line; exec "$@"' : 'exec "$@"';
const args = ["-c", script, "sh", ...argv];
await new Deno.Command("/bin/sh", { args, clearEnv: true, stdin: "piped", stderr: "piped" }).spawn().status;
