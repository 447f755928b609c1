import assert from "node:assert/strict";
import { createSuite, TestDirectory } from "../../support/armlock.ts";
import { createPythonSource, PYTHON_PD } from "./plugin_source.ts";

// Each fork server compiles these libraries from source, so one plugin uses them all.
const SOURCE = createPythonSource({
  top: `import control, gymnasium, numpy, sympy, torch
import matplotlib.pyplot as plt
from stable_baselines3 import PPO`,
  start: `is_seeded = episode.goal.joints[0] > 0.25
if is_seeded: torch.manual_seed(0)
print(torch.rand(1).item())
network = torch.nn.Linear(2, 2)
optimizer = torch.optim.Adam(network.parameters())
network(torch.ones(2)).sum().backward()
optimizer.step()
PPO("MlpPolicy", gymnasium.make("Pendulum-v1"), device="cpu").save("policy.zip")
print(PPO.load("policy.zip", device="cpu").predict(numpy.zeros(3))[0].shape)
plt.plot([0, 1])
plt.savefig("plot.png")
print(open("plot.png", "rb").read(4)[1:], control.lqr(0, 1, 4, 1)[0].round(6), sympy.diff(sympy.sympify("x**2")))`,
  each: "noise = torch.distributions.Normal(network(torch.zeros(2)), 1).sample().numpy()",
  action: `${PYTHON_PD} + 1e-3 * noise`,
});

Deno.test("large libraries run within the default limits, and PyTorch's traces do not depend on --jobs", async () => {
  const python = Deno.env.get("ARMLOCK_TEST_LIBRARIES");
  assert.ok(python, "Set ARMLOCK_TEST_LIBRARIES, as .ci/setup/python.sh does");
  const suite = createSuite({}, {}, {}, {});
  using directory = new TestDirectory({
    "suite.json": suite,
    "reversed.json": { ...suite, scenarios: suite.scenarios.toReversed() },
    "p.py": SOURCE,
  });
  const first = await directory.runPlugins("p.py", "--python", python, "--suite", "suite.json", "--jobs", "1");
  assert.deepEqual(first.record.summary[0].outcomes, { success: 4 }, first.stdout);
  const logs = first.receipts.map(first.log);
  for (const log of logs) assert.match(log, /\n\(1,\)\nb'PNG' \[\[2\.\]\] 2\*x\n$/);
  // Only s3 and s4 call manual_seed. PyTorch gives this number everywhere for the seed 0.
  const samples = logs.map(parseFloat);
  assert.deepEqual([new Set(samples).size, ...samples.slice(2)], [3, 0.49625658988952637, 0.49625658988952637]);

  // Without --process-per-episode, four episodes are too little work for a second worker.
  const options = ["--suite", "reversed.json", "--jobs", "2", "--process-per-episode"];
  const second = await directory.runPlugins("p.py", "--python", python, ...options);
  assert.deepEqual([second.receipts, second.receipts.map(second.log)], [first.receipts, logs]);
});
