// An adaptive Kalman filter for one joint: it estimates the variance of the measurement noise online.

/** The standard deviation of the model's acceleration error: a fraction of the acceleration, plus a floor [rad/s²]. */
const PROCESS_NOISE = { fraction: 0.05, floor: 0.05 };
/** The prior standard deviation of a constant bias on the velocity measurement [rad/s]. */
const VELOCITY_BIAS_DEVIATION = 0.1;
/** The first measurements are not filtered, because they are too few to estimate the noise from. */
const WARM_UP_STEPS = 6;

/** H: the rows map the state to the angle measurement and the velocity measurement. */
const MEASUREMENT_MATRIX = [[1, 0, 0], [0, 1, 1]];

export class JointFilter {
  /** The angle [rad], the velocity [rad/s], and the bias of the velocity measurement [rad/s]. */
  state: number[];
  #covariance: number[][] = [];
  /** The previous measurements, propagated through the model. */
  #predictedMeasurements: number[];
  #noiseVariances = [0, 0];
  #stepCount = 0;

  constructor(angle: number, velocity: number, readonly dt: number) {
    this.state = [angle, velocity, 0];
    this.#predictedMeasurements = [angle, velocity];
  }

  predict(acceleration: number): void {
    const { dt, state } = this;
    const deltas = [state[1] * dt + acceleration * dt * dt / 2, acceleration * dt];
    deltas.forEach((delta, i) => {
      state[i] += delta;
      this.#predictedMeasurements[i] += delta;
    });
    if (this.#stepCount < WARM_UP_STEPS) return;
    // P ← F P Fᵀ + Q, where F adds velocity × dt to the angle.
    const p = this.#covariance;
    for (let i = 0; i < 3; i++) p[0][i] += dt * p[1][i];
    for (let i = 0; i < 3; i++) p[i][0] += dt * p[i][1];
    const velocityDeviation = (PROCESS_NOISE.fraction * Math.abs(acceleration) + PROCESS_NOISE.floor) * dt;
    p[0][0] += (velocityDeviation * dt) ** 2;
    p[1][1] += velocityDeviation ** 2;
  }

  correct(...measurements: [angle: number, velocity: number]): void {
    // The residual between consecutive measurements contains the noise of both, so its square is halved.
    this.#stepCount++;
    this.#noiseVariances = this.#noiseVariances.map((variance, i) =>
      variance + ((measurements[i] - this.#predictedMeasurements[i]) ** 2 / 2 - variance) / this.#stepCount
    );
    this.#predictedMeasurements = measurements;
    if (this.#stepCount > WARM_UP_STEPS) return measurements.forEach((value, row) => this.#fuseMeasurement(value, row));
    const [angleVariance, velocityVariance] = this.#noiseVariances;
    const biasVariance = VELOCITY_BIAS_DEVIATION ** 2;
    this.state = [...measurements, 0];
    this.#covariance = [
      [angleVariance, 0, 0],
      [0, velocityVariance + biasVariance, -biasVariance],
      [0, -biasVariance, biasVariance],
    ];
  }

  /** Applies the scalar Kalman update for one `row` of the measurement matrix. */
  #fuseMeasurement(measurement: number, row: number): void {
    const project = (vector: number[]): number => vector.reduce((sum, x, i) => sum + x * MEASUREMENT_MATRIX[row][i], 0);
    const crossCovariance = this.#covariance.map(project);
    const innovationVariance = project(crossCovariance) + this.#noiseVariances[row];
    const innovation = measurement - project(this.state);
    crossCovariance.forEach((covariance, i) => {
      const gain = covariance / innovationVariance;
      this.state[i] += gain * innovation;
      for (let j = 0; j < 3; j++) this.#covariance[i][j] -= gain * crossCovariance[j];
    });
  }
}
