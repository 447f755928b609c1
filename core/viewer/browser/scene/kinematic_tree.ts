import type { BodyDescription } from "../../report_data.ts";
import * as three from "./three.ts";

export function toVector(values: ArrayLike<number>, offset: number = 0): three.Vector3 {
  return new three.Vector3().fromArray(values, offset);
}

export function toQuaternion(wxyz: number[], offset: number = 0): three.Quaternion {
  return new three.Quaternion(wxyz[offset + 1], wxyz[offset + 2], wxyz[offset + 3], wxyz[offset]).normalize();
}

/** A model's body frames, with the same forward kinematics as MuJoCo's `mj_kinematics`. */
export class KinematicTree {
  /** Indexed by body id. The first is the world frame, which is the root of the others. */
  readonly frames: three.Group[];

  constructor(readonly bodies: BodyDescription[]) {
    this.frames = bodies.map(() => new three.Group());
    bodies.forEach(({ parent }, id) => id > 0 && this.frames[parent].add(this.frames[id]));
  }

  setQpos(qpos: number[]): void {
    this.bodies.forEach((body, id) => {
      const position = this.frames[id].position.fromArray(body.position);
      const rotation = this.frames[id].quaternion.copy(toQuaternion(body.orientation));
      for (const joint of body.joints) {
        const [anchor, axis] = [joint.anchor, toVector(joint.axis)];
        const displacement = qpos[joint.qposAddress] - joint.referencePosition;
        if (joint.kind === "free") {
          position.fromArray(qpos, joint.qposAddress);
          rotation.copy(toQuaternion(qpos, joint.qposAddress + 3));
        } else if (joint.kind === "slide") position.addScaledVector(axis.applyQuaternion(rotation), displacement);
        else {
          position.add(toVector(anchor).applyQuaternion(rotation));
          rotation.multiply(
            joint.kind === "ball"
              ? toQuaternion(qpos, joint.qposAddress)
              : new three.Quaternion().setFromAxisAngle(axis, displacement),
          );
          position.sub(toVector(anchor).applyQuaternion(rotation));
        }
      }
    });
  }

  /** Transforms `offset` from the frame of `body` to the world frame. */
  getWorldPoint({ body, offset }: { body: number; offset: number[] }): three.Vector3 {
    return this.frames[body].localToWorld(toVector(offset));
  }
}
