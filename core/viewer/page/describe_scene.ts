import * as v from "valibot";
import { InputError } from "../../base/errors.ts";
import { isRecord } from "../../base/schema.ts";
import { compileDisplayModel } from "../../physics/compile_model.ts";
import { getModelLayout } from "../../physics/model_layout.ts";
import type { PhysicsBatch } from "../../physics/physics_batch.ts";
import { WasmBatch } from "../../physics/wasm/wasm_batch.ts";
import { applyScenarioOverrides, SCENARIO_KEY_PREFIX } from "../../plugins/sweep.ts";
import type { Variant } from "../../plugins/variants.ts";
import type { StoredRun } from "../../records/stored_run.ts";
import { buildScene, parseSceneDefinition, type Scene } from "../../env/build_scene.ts";
import type { Scenario } from "../../schema/scene_schema.ts";
import type { ChunkSink } from "./page_writer.ts";
import type { RunGroup, ScenarioDescription } from "../report_data.ts";
import { describeBodies } from "./describe_bodies.ts";

const pointSchema = v.pipe(v.array(v.number()), v.length(3));
const goalSchema = v.partial(v.object({
  joints: v.array(v.number()),
  point: pointSchema,
  region: v.object({ center: pointSchema, halfSize: pointSchema }),
  space: v.string(),
  tolerance: v.number(),
  speedTolerance: v.number(),
  dwell: v.number(),
}));

export interface SceneData extends Pick<RunGroup, "scene" | "scenarios"> {
  /** The scenarios of each plugin that is a variant of a sweep over scenario keys, by the plugin's name. */
  variantScenarios: Map<string, ScenarioDescription[]>;
}

/** Returns the data that the report needs to render a run's scene and scenarios. No physics step is taken. */
export async function describeScene(run: StoredRun, page: ChunkSink): Promise<SceneData> {
  const source = run.readScene();
  using model = compileDisplayModel(source.model, parseSceneDefinition(source));
  const scene = await buildScene(source, model);
  using physics = new WasmBatch(scene);
  const { qposAddresses } = getModelLayout(scene);
  const { robot, positionLimits, scoring, task: { unit }, definition: { description = "" } } = scene;
  const baseScenarios = run.readScenarios();
  const describeScenarios = (variant?: Variant): ScenarioDescription[] =>
    baseScenarios.map((scenario) => {
      try {
        return describeScenario(scene, physics, applyScenarioOverrides(scenario, variant));
      } catch (error) {
        throw new InputError(
          `The scenario ${scenario.name} of ${run.directory} is damaged: ${(error as Error).message}`,
        );
      }
    });
  const variantScenarios = new Map(
    run.record.plugins
      .filter(({ variant }) => Object.keys(variant?.overrides ?? {}).some((key) => key.startsWith(SCENARIO_KEY_PREFIX)))
      .map(({ name, variant }) => [name, describeScenarios(variant)]),
  );
  const bodies = await describeBodies(model, page);
  return {
    scene: {
      name: source.name,
      description,
      robot,
      qposAddresses: qposAddresses,
      positionLimits,
      unit,
      scoring,
      bodies,
    },
    scenarios: describeScenarios(),
    variantScenarios,
  };
}

function describeScenario(scene: Scene, physics: PhysicsBatch, scenario: Scenario): ScenarioDescription {
  const { name, start, base, ballJoints, objects, goal, obstacles = [], noise, bias, delay, scale, push } = scenario;
  const state = physics.reset(0, { start, base, ballJoints, objects });
  const { nq, nv } = scene.model;
  const generalizedState = new Float64Array(nq + nv);
  state.readGeneralizedState(generalizedState, 0);
  return {
    name,
    start: { qpos: [...generalizedState.subarray(0, nq)], velocity: [...state.jointVelocities] },
    // Only a custom task's code defines what its goal means, and code from a run directory is never executed.
    goal: v.parse(
      goalSchema,
      scene.definition.task.module ? { dwell: scene.task.dwell } : scene.task.describeGoal(goal),
    ),
    delay: delay ?? 0,
    obstacles,
    disturbances: Object.entries({ noise, bias, delay, scale, push })
      .flatMap(([kind, value]) => value ? [[kind, formatDisturbance(value)] as [string, string]] : []),
  };
}

function formatDisturbance(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(formatDisturbance).join(", ")}]`;
  if (isRecord(value)) {
    return Object.entries(value).map(([key, item]) => `${key} ${formatDisturbance(item)}`).join(", ");
  }
  return String(typeof value === "number" ? Number(value.toPrecision(3)) : value);
}
