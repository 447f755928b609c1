/**
 * Copies `length` numbers, and returns the index in `output` after the last one. For the short arrays of the step loop,
 * this is faster than `TypedArray.set`, and it needs no `subarray`, which would allocate.
 */
export function copyValues(
  source: Float64Array,
  sourceOffset: number,
  length: number,
  output: Float64Array,
  outputOffset: number = 0,
): number {
  for (let i = 0; i < length; i++) output[outputOffset + i] = source[sourceOffset + i];
  return outputOffset + length;
}
