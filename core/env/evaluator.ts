import type { Verdict } from "../../sandbox/sdk/task_contract.ts";
import type { ClosestApproach } from "../physics/clearance_query.ts";
import type { StateView } from "../physics/physics_batch.ts";
import type { Termination } from "../schema/outcomes.ts";
import type { Scenario } from "../schema/scene_schema.ts";
import type { TaskInstance } from "../tasks/task.ts";
import type { Scene } from "./build_scene.ts";
import { computeEpisodeTiming, type EpisodeTiming } from "./episode_timing.ts";

const JOINT_UNITS = { hinge: "rad", slide: "m" };

/**
 * Decides from the true state when one episode ends, and with which outcome. No other code declares success. `replay`
 * compares each `reason` with the recorded one, so their wording is part of the record format.
 */
export class Evaluator {
  /** The task's verdict on the latest state. */
  verdict: Verdict;
  /** The number of consecutive accepted physics steps, up to the latest. */
  heldSteps = 0;
  maxOvershoot = 0;
  readonly closestApproach: ClosestApproach = { clearance: Infinity, obstacleIndex: -1, bodyName: "" };
  readonly timing: EpisodeTiming;
  #maxHeldSteps = 0;

  constructor(
    readonly scene: Scene,
    readonly scenario: Scenario,
    readonly task: TaskInstance,
    readonly state: StateView,
  ) {
    this.timing = computeEpisodeTiming(scene, scenario);
    this.verdict = task.evaluateState(state);
  }

  /** Evaluates the state after a physics step. Returns the termination if the episode ends in this state. */
  evaluateStep(): Termination | undefined {
    if (this.state.hasDiverged) {
      this.verdict = { accepted: false, error: NaN };
      this.heldSteps = 0;
      if (this.state.engineError) return { outcome: "harness-error", reason: this.state.engineError };
      return { outcome: "unstable", reason: "The simulation diverged" };
    }
    const verdict = this.verdict = this.task.evaluateState(this.state);
    this.heldSteps = verdict.accepted ? this.heldSteps + 1 : 0;
    this.#maxHeldSteps = Math.max(this.#maxHeldSteps, this.heldSteps);
    this.maxOvershoot = Math.max(this.maxOvershoot, verdict.overshoot ?? 0);
    return this.#checkCollision() ?? this.#checkJointLimits() ?? this.#checkSpeedLimits() ?? verdict.failure ??
      this.#checkSuccess() ?? this.#checkTimeout();
  }

  #checkCollision(): Termination | undefined {
    const { scenario: { obstacles }, closestApproach } = this;
    if (!obstacles) return;
    this.scene.clearanceQuery.updateClosestApproach(this.state, obstacles, closestApproach);
    if (closestApproach.clearance > 0) return;
    const { bodyName: body, obstacleIndex: obstacle } = closestApproach;
    return { outcome: "collision", reason: `"${body}" touched obstacle ${obstacle + 1}`, details: { body, obstacle } };
  }

  #checkJointLimits(): Termination | undefined {
    const { positionLimits: limits, robot } = this.scene;
    for (let i = 0; limits && i < limits.length; i++) {
      const position = this.state.jointPositions[i];
      if (position >= limits[i][0] && position <= limits[i][1]) continue;
      const limit = limits[i][position < limits[i][0] ? 0 : 1];
      const { name, kind } = robot.joints[i];
      const reason = `"${name}" reached ${position.toFixed(3)} ${JOINT_UNITS[kind]}, past its limit of ${limit}`;
      return { outcome: "joint-limit", reason, details: { joint: name } };
    }
  }

  #checkSpeedLimits(): Termination | undefined {
    const { speedLimits: limits, joints } = this.scene.robot;
    for (let i = 0; limits && i < limits.length; i++) {
      const speed = Math.abs(this.state.jointVelocities[i]);
      if (speed <= limits[i]) continue;
      const { name, kind } = joints[i];
      const reason = `"${name}" reached ${speed.toFixed(3)} ${JOINT_UNITS[kind]}/s, past its limit of ${limits[i]}`;
      return { outcome: "speed-limit", reason, details: { joint: name } };
    }
  }

  #checkSuccess(): Termination | undefined {
    if (this.heldSteps < this.scene.dwellSteps || this.state.stepCount < this.timing.minSuccessSteps) return;
    return { outcome: "success", reason: `Held the goal for ${this.#formatDuration(this.heldSteps)}` };
  }

  #checkTimeout(): Termination | undefined {
    if (this.state.stepCount < this.timing.maxSteps) return;
    const progress = this.#describeProgress();
    const rejection = this.verdict.accepted ? undefined : this.task.describeRejection?.();
    return { outcome: "timeout", reason: rejection ? `${progress}; ended ${rejection}` : progress };
  }

  #describeProgress(): string {
    if (this.#maxHeldSteps === 0) return "Never reached the goal";
    const [held, dwell] = [this.#maxHeldSteps, this.scene.dwellSteps].map((steps) => this.#formatDuration(steps));
    if (this.#maxHeldSteps < this.scene.dwellSteps) return `At best held ${held} of ${dwell}`;
    const { minSuccessSteps, maxSteps } = this.timing;
    const interval = minSuccessSteps < maxSteps ? `${dwell} after the last push` : `the last ${dwell}`;
    return `Held the goal for ${held}, but not for ${interval}`;
  }

  #formatDuration(physicsSteps: number): string {
    return `${(physicsSteps * this.scene.timestep).toFixed(3).replace(/0$/, "")} s`;
  }
}
