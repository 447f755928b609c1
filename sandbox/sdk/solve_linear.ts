/** Solves `matrix` · x = `vector` by Cholesky decomposition. `matrix` must be symmetric positive-definite. */
export function solveLinear(matrix: readonly (readonly number[])[], vector: readonly number[]): number[] {
  const n = vector.length;
  const lower = matrix.map((row) => [...row]);
  const x = [...vector];
  for (let i = 0; i < n; i++) {
    for (let j = 0; j <= i; j++) {
      for (let k = 0; k < j; k++) lower[i][j] -= lower[i][k] * lower[j][k];
      lower[i][j] = i === j ? Math.sqrt(lower[i][i]) : lower[i][j] / lower[j][j];
    }
    for (let k = 0; k < i; k++) x[i] -= lower[i][k] * x[k];
    x[i] /= lower[i][i];
  }
  for (let i = n - 1; i >= 0; i--) {
    for (let k = i + 1; k < n; k++) x[i] -= lower[k][i] * x[k];
    x[i] /= lower[i][i];
  }
  return x;
}

/** Returns the Levenberg-Marquardt step that reduces `error`, whose norm is `errorNorm`, for a Jacobian's `columns`. */
export function solveDampedLeastSquares(columns: number[][], error: readonly number[], errorNorm: number): number[] {
  const damping = 0.1 * errorNorm ** 2 + 1e-9;
  const normalMatrix = columns.map((a) => columns.map((b) => dot(a, b) + (a === b ? damping : 0)));
  return solveLinear(normalMatrix, columns.map((column) => dot(column, error)));
}

export function dot(a: readonly number[], b: readonly number[]): number {
  let sum = 0;
  for (let i = 0; i < a.length; i++) sum += a[i] * b[i];
  return sum;
}
