// Writes a class of correct submissions and a suite, for timing `grade`.
// Usage: deno run --allow-write tests/bench/grade_class.ts DIR [SUBMISSIONS] [SCENARIOS] [VISIBLE]
import { join } from "node:path";
import { Random } from "../../core/base/random.ts";

export interface ClassPaths {
  suitePath: string;
  /** Both directories have the same PD controllers. Each submission has different gains. */
  typescriptDirectory: string;
  pythonDirectory: string;
}

export function formatPythonPd(kp: number, kd: number) {
  return `def start(episode):
    def compute_action(observation):
        return ${kp} * (episode.goal.joints - observation.position) - ${kd} * observation.velocity
    return compute_action
`;
}

/** The first `visibleCount` scenarios are visible, and the others are hidden. */
export function writeClass(directory: string, submissionCount = 200, scenarioCount = 20, visibleCount = 0): ClassPaths {
  const [suitePath, typescriptDirectory, pythonDirectory] = ["suite.json", "typescript", "python"].map((name) =>
    join(directory, name)
  );
  for (const path of [typescriptDirectory, pythonDirectory]) Deno.mkdirSync(path, { recursive: true });
  const random = new Random("class");
  const scenarios = Array.from({ length: scenarioCount }, (_, k) => {
    const start = [0, 1].map(() => random.between(-1.4, 1.4));
    const joints = start.map((angle) => angle + random.between(-1, 1));
    return { name: `s${k + 1}`, start, goal: { joints }, hidden: k >= visibleCount };
  });
  Deno.writeTextFileSync(suitePath, JSON.stringify({ scene: "two-link", secret: "bench", scenarios }));
  for (let k = 1; k <= submissionCount; k++) {
    const [kp, kd] = [random.between(7, 9), random.between(2.7, 3.3)];
    Deno.writeTextFileSync(
      join(typescriptDirectory, `student-${k}.ts`),
      `import type { Episode, JointGoal, Observation } from "armlock";
export default function start({ goal }: Episode<JointGoal>) {
  return ({ position, velocity }: Observation): number[] =>
    goal.joints.map((target, i) => ${kp} * (target - position[i]) - ${kd} * velocity[i]);
}
`,
    );
    Deno.writeTextFileSync(join(pythonDirectory, `student-${k}.py`), formatPythonPd(kp, kd));
  }
  return { suitePath, typescriptDirectory, pythonDirectory };
}

if (import.meta.main) console.log(writeClass(Deno.args[0], ...Deno.args.slice(1).map(Number) as []));
