import { InputError } from "../base/errors.ts";
import { sha256 } from "../base/hash.ts";
import type { SceneSource } from "../env/read_scene.ts";
import { convertSceneLineEndings, LINE_ENDINGS } from "./line_endings.ts";
import type { StoredRun } from "./stored_run.ts";

/** Returns the run's scene. A custom task's code is taken only from `userScene`, and only if it has the recorded hash. */
export function getReplayScene(run: StoredRun, userScene: SceneSource | undefined): SceneSource {
  const { name, taskSha256 } = run.record.scene;
  if (taskSha256 === null) return run.readScene();
  if (userScene === undefined) {
    throw new InputError(
      `The scene ${name} has a custom task, and nothing in a run directory is executed: ` +
        "name your own copy of the scene with --scene",
    );
  }
  const copies = [userScene, ...LINE_ENDINGS.map((ending) => convertSceneLineEndings(userScene, ending))];
  const taskCode = copies.map((copy) => copy.taskCode).find((code) => code && sha256(code) === taskSha256);
  if (taskCode === undefined) {
    throw new InputError(
      `The task of ${userScene.document.file} is not the one that this run used: their hashes differ`,
    );
  }
  return { ...run.readScene(), taskCode };
}
