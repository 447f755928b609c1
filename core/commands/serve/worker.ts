// The environment server. docs/protocol.md describes its frames, and python/armlock/_server.py is the client.
import { FrameReader, FrameWriter, viewAsFloat64 } from "../../../sandbox/protocol/frame.ts";
import { InputError, serializeError } from "../../base/errors.ts";
import { buildScene } from "../../env/build_scene.ts";
import { listObservationKeys } from "../../env/observation_keys.ts";
import type { ScenarioSelection } from "../../env/read_selection.ts";
import { getThreadEngine } from "../../physics/native/library.ts";
import { ScenarioChooser, type ScenarioRequest } from "./scenario_chooser.ts";
import { TrainingBatch } from "./training_batch.ts";

const MAX_FRAME_BYTES = 1 << 30;

export interface ServeInput {
  selection: ScenarioSelection;
  slots: number;
  actionRepeat: number;
}

interface Request {
  reset?: (ScenarioRequest & { slot: number })[];
}

export default async function serveEnvironments({ selection, slots, actionRepeat }: ServeInput): Promise<number> {
  const scene = await buildScene(selection.source);
  using chooser = new ScenarioChooser(scene, selection);
  using batch = new TrainingBatch(scene, {
    slotCount: slots,
    secret: selection.secret ?? "",
    actionRepeat,
    firstScenario: chooser.chooseScenario({ seed: 0 }),
  });
  const reader = new FrameReader((buffer) => Deno.stdin.readSync(buffer), MAX_FRAME_BYTES);
  const writer = new FrameWriter((bytes) => Deno.stdout.writeSync(bytes));
  writer.write({
    keys: [...listObservationKeys(scene.observation), ...batch.goalKey.size > 0 ? [batch.goalKey] : []],
    engine: getThreadEngine(),
    rowWidth: batch.rowWidth,
    actionRanges: scene.robot.actuators.map(({ range }) => range),
    dt: scene.dt * actionRepeat,
    scenarios: chooser.scenarioNames,
  });

  for (let frame; (frame = reader.readFrame());) {
    const { reset = [] } = (frame.message ?? {}) as Request;
    try {
      const actions = viewAsFloat64(frame.payload);
      if (actions.length > 0 && actions.length !== slots * scene.robot.actuators.length) {
        throw new InputError(`Expected ${scene.robot.actuators.length} actions for each of ${slots} slots`);
      }
      // All scenarios are validated first, so that an invalid one changes no slot.
      const started = reset.map((request) => ({ slot: request.slot, scenario: chooser.chooseScenario(request) }));
      const ended = batch.advance(started, actions);
      writer.write(started.length + ended.length > 0 ? { started, ended } : undefined, batch.rows);
    } catch (error) {
      writer.write({ error: serializeError(error) });
    }
  }
  return 0;
}
