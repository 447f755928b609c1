// Quaternions are in MuJoCo's order: w, x, y, z.

/** Writes the product `a` ⊗ `b` to `output`, which may be either of them. */
export function multiplyQuaternions<Output extends number[] | Float64Array>(
  a: ArrayLike<number>,
  b: ArrayLike<number>,
  output: Output,
): Output {
  const w = a[0] * b[0] - a[1] * b[1] - a[2] * b[2] - a[3] * b[3];
  const x = a[0] * b[1] + a[1] * b[0] + a[2] * b[3] - a[3] * b[2];
  const y = a[0] * b[2] - a[1] * b[3] + a[2] * b[0] + a[3] * b[1];
  output[3] = a[0] * b[3] + a[1] * b[2] - a[2] * b[1] + a[3] * b[0];
  output[0] = w;
  output[1] = x;
  output[2] = y;
  return output;
}

/** Rotates `vector` by the unit quaternion `rotation`. */
export function rotateVector(rotation: ArrayLike<number>, vector: ArrayLike<number>): number[] {
  const product = multiplyQuaternions(rotation, [0, vector[0], vector[1], vector[2]], [0, 0, 0, 0]);
  return multiplyQuaternions(product, [rotation[0], -rotation[1], -rotation[2], -rotation[3]], product).slice(1);
}

/** Returns the quaternion that rotates about `vector`, by an angle equal to its length [rad]. */
export function convertRotationVector([x, y, z]: Iterable<number>): number[] {
  const angle = Math.hypot(x, y, z);
  const scale = angle > 0 ? Math.sin(angle / 2) / angle : 0;
  return [Math.cos(angle / 2), scale * x, scale * y, scale * z];
}
