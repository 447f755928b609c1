import type { Episode, JointGoal, Observation } from "armlock";
import { env, InferenceSession, Tensor } from "onnxruntime-web/wasm";

// More threads would need workers, and would spin on the episode's CPU limit.
env.wasm.numThreads = 1;

export default async function start({ goal, params, giveUp }: Episode<JointGoal>) {
  if (!params.policy) giveUp("There is no policy: run write_model.py, and pass its file with --param policy=FILE");
  const session = await InferenceSession.create(await Deno.readFile(params.policy as string));

  return async ({ position, velocity }: Observation): Promise<Float32Array> => {
    const inputs = Float32Array.of(...goal.joints, ...position, ...velocity);
    const { action } = await session.run({ observation: new Tensor(inputs, [1, inputs.length]) });
    return action.data as Float32Array;
  };
}
