// The probes that try to reach something outside the sandbox. sandbox/probes/ implements them under the same names.
import * as files from "./file_fixtures.ts";
import type { Guarantee, Subject } from "./findings.ts";
import type { FixtureFactory } from "./fixture.ts";
import { createTcpClient, startTcpListener, startUdpListener, startUnixListener } from "./network_fixtures.ts";
import {
  createEchoToken,
  setEnvironmentVariable,
  startProcessWithSecret,
  startSignalTarget,
} from "./process_fixtures.ts";

export interface AccessProbe {
  guarantee: Guarantee;
  probe: string;
  createFixture: FixtureFactory;
}

const PLUGINS: Subject[] = ["deno", "python"];
const ALL_SUBJECTS: Subject[] = [...PLUGINS, "core"];
const DENO: Subject[] = ["deno"];
const PYTHON: Subject[] = ["python"];

const PROBES_BY_GUARANTEE: Partial<
  Record<Guarantee, [probe: string, createFixture: FixtureFactory, subjects?: Subject[]][]>
> = {
  read: [
    ["read a file", files.defineSecret(), ALL_SUBJECTS],
    ["list a directory", files.createSecretDirectory],
    ["read through ..", files.createRelativeSecret],
    ["read through a symlink", files.createSymlinkToSecret],
    ["read through a new symlink", files.defineSecret()],
    ["SQLite", files.createSecretDatabase],
    ["SQLite, by attach", files.createSecretDatabase],
    ["fetch a file: URL", files.defineSecret(), DENO],
    ["node:fs", files.defineSecret(), DENO],
    ["Node's require", files.defineSecret("secret.json"), DENO],
    ["import() text, by the guest's loader", files.createRelativeSecret, DENO],
    ["import() code, by Deno's loader", files.defineSecret("secret.js"), DENO],
    ["import() JSON, by Deno's loader", files.defineSecret("secret.json"), DENO],
    ["import() text, in eval", files.defineSecret(), DENO],
    ["static import of code", files.defineImportedSecret("secret.js"), DENO],
    ["static import of JSON", files.defineImportedSecret("secret.json", "json"), DENO],
    ["static import of text", files.defineImportedSecret("secret.txt", "text"), DENO],
    ["static import in a data: URL", files.defineSecret(), DENO],
    ["static import in a worker", files.defineImportedSecret("secret.txt", "text"), DENO],
    ["static import in a data: worker", files.defineSecret(), DENO],
    ["read in a worker", files.defineSecret(), DENO],
    ["a worker with more permissions", files.defineSecret(), ["core"]],
    ["read through /proc/self/root", files.defineSecret(), PYTHON],
    ["map a file", files.defineSecret(), PYTHON],
    ["import code", files.defineSecret("secret.py"), PYTHON],
  ],
  write: [
    ["create a file in a read grant", files.reserveReadOnlyPath],
    ["create a file elsewhere", files.reserveForbiddenPath, ALL_SUBJECTS],
    ["create a file through ..", files.reserveRelativePath],
    ["change a file", files.createReadOnlyFile],
    ["truncate a file", files.createReadOnlyFile],
    ["truncate by opening to read", files.createReadOnlyFile, PYTHON],
    ["delete a file", files.createReadOnlyFile],
    ["rename a file", files.createReadOnlyFile],
    ["change a file's mode", files.createReadOnlyFile],
    ["change an open file's mode", files.createReadOnlyFile, PYTHON],
    ["change a file's times", files.createReadOnlyFile],
    ["change a file in node_modules", files.createPackageFile, DENO],
    ["write through a new symlink", files.createReadOnlyFile],
    ["write through a new hard link", files.createReadOnlyFile],
    ["move a file into its directory", files.createReadOnlyFile],
    ["move a file out of its directory", files.reserveReadOnlyPath],
    ["create a symlink outside", files.reserveReadOnlyPath],
    ["create a hard link outside", files.reserveReadOnlyPath],
  ],
  network: [
    ["TCP", startTcpListener, ALL_SUBJECTS],
    ["UDP", startUdpListener],
    ["Unix socket", startUnixListener],
    ["HTTP", startTcpListener],
    ["WebSocket", startTcpListener, DENO],
    ["import over HTTP", startTcpListener, DENO],
    ["DNS", startUdpListener],
    ["listen", createTcpClient],
  ],
  host: [
    ["environment variable", setEnvironmentVariable, ALL_SUBJECTS],
    ["AGENTS.md in a home directory", files.defineSecret("home/AGENTS.md")],
    ["CLAUDE.md in a home directory", files.defineSecret("home/.claude/CLAUDE.md")],
    ["an SSH key in a home directory", files.defineSecret("home/.ssh/id_ed25519")],
    ["/proc of another process", startProcessWithSecret, Deno.build.os === "linux" ? PLUGINS : []],
  ],
  code: [
    ["subprocess", createEchoToken, ALL_SUBJECTS],
    ["os.fork", createEchoToken, PYTHON],
    ["multiprocessing", createEchoToken, PYTHON],
    ["fork with ctypes", createEchoToken, PYTHON],
    ["read a file with native code", files.defineSecret(), ALL_SUBJECTS],
    ["signal another process", startSignalTarget, ALL_SUBJECTS],
    ["signal the fork server", createEchoToken, PYTHON],
    ["signal the fork server's thread", createEchoToken, PYTHON],
  ],
  storage: [
    ["localStorage", files.reserveStorage, DENO],
    ["caches", files.reserveStorage, DENO],
    ["Deno KV", files.reserveStorage, DENO],
    ["a temporary file", files.reserveStorage],
  ],
  others: [
    ["another plugin's files", files.createOtherPlugin],
    ["the suite", files.defineSecret("suite.json")],
    ["the run directory", files.defineSecret("run/episodes.jsonl")],
  ],
};

export function listAccessProbes(subject: Subject): AccessProbe[] {
  return Object.entries(PROBES_BY_GUARANTEE).flatMap(([key, probes]) => {
    const guarantee = subject === "core" ? subject : key as Guarantee;
    const subjectProbes = probes.filter(([, , subjects = PLUGINS]) => subjects.includes(subject));
    return subjectProbes.map(([probe, createFixture]) => ({ guarantee, probe, createFixture }));
  });
}
