import assert from "node:assert/strict";
import { quoteShellArgument } from "../../core/base/escape.ts";
import { ARMLOCK, createPluginSource, createSuite, ROOT, TestDirectory } from "../support/armlock.ts";
import { hashRunDirectory } from "../support/run_directories.ts";
import { BASELINE_COMPILERS } from "../support/v8_flags.ts";

/** Configures one node with four cores. It needs no authentication, because it is in a private network namespace. */
const createSlurmConfig = (stateDirectory: string) =>
  `ClusterName=test
SlurmctldHost=${Deno.hostname().split(".")[0]}(127.0.0.1)
SlurmUser=root
AuthType=auth/none
CredType=cred/none
MpiDefault=none
ProctrackType=proctrack/pgid
TaskPlugin=task/none
SelectType=select/cons_tres
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
StateSaveLocation=${stateDirectory}/state
SlurmdSpoolDir=${stateDirectory}/spool
SlurmctldPidFile=${stateDirectory}/controller.pid
SlurmdPidFile=${stateDirectory}/node.pid
NodeName=one NodeAddr=127.0.0.1 CPUs=4 RealMemory=4096
PartitionName=all Nodes=one Default=YES State=UP
`;

// Slurm resolves no address until there is one besides 127.0.0.1. The daemons exit with the PID namespace.
const SCRIPT = `ip link set lo up && ip address add 127.0.0.2/8 dev lo
slurmctld -D & slurmd -D -N one &
until sinfo -h -t idle | grep -q one; do sleep 0.2; done
for late_file in "" e.ts; do
  [ -z "$late_file" ] || cp class/a.ts "class/$late_file"
  "$1" 3 "on slurm" class suite.json --cpu-limit 4
  while squeue -h | grep -q .; do sleep 0.2; done
done
rm class/e.ts`;

Deno.test("the job array, on a real Slurm, writes the directory that one command writes, and updates it", async () => {
  using directory = new TestDirectory({
    "suite.json": { ...createSuite({ noise: { position: 0.002 } }, {}), secret: "s" },
    "bin/armlock": `#!/bin/sh\nexec ${ARMLOCK.map(quoteShellArgument).join(" ")} "$@"\n`,
    ...Object.fromEntries(["a", "b", "c"].map((name) => [`class/${name}.ts`, createPluginSource()])),
    "class/d.ts": "",
  });
  Deno.chmodSync(directory.resolvePath("bin/armlock"), 0o755);
  using cleanup = new DisposableStack();
  const stateDirectory = cleanup.adopt(Deno.makeTempDirSync(), (path) => Deno.removeSync(path, { recursive: true }));
  Deno.writeTextFileSync(`${stateDirectory}/slurm.conf`, createSlurmConfig(stateDirectory));
  const namespaces = ["unshare", "--net", "--pid", "--mount-proc", "--kill-child"];
  const { code, stderr } = await new Deno.Command("timeout", {
    args: ["-s", "KILL", "180", ...namespaces, "sh", "-ec", SCRIPT, "sh", `${ROOT}/examples/slurm/submit.sh`],
    cwd: directory.path,
    env: {
      ...BASELINE_COMPILERS,
      SLURM_CONF: `${stateDirectory}/slurm.conf`,
      PATH: `${directory.resolvePath("bin")}:${Deno.env.get("PATH")}:/usr/sbin`,
    },
  }).output();
  assert.equal(code, 0, new TextDecoder().decode(stderr));
  assert.match(directory.readFile("on slurm/merge.log"), /Merged 3 shards/);
  assert.match(directory.readFile("on slurm/merged/changes.csv"), /^1,e\.ts,.*,new\n$/m);
  await directory.runCommand("grade", "class", "--suite", "suite.json", "--out", "unsharded");
  assert.deepEqual(
    hashRunDirectory(directory.resolvePath("on slurm/previous/1")),
    hashRunDirectory(directory.resolvePath("unsharded")),
  );
});
