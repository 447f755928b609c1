// A 4-16-2 network. It uses only + − × ÷ and the square root, which IEEE 754 rounds identically on every machine.
// Math.tanh and Math.exp have no such guarantee, and training would amplify a difference in their last bit.

const INPUT_COUNT = 4;
const HIDDEN_COUNT = 16;
const OUTPUT_COUNT = 2;

// The weights are one flat array: 4 weights and a bias for each hidden unit, then 16 and a bias for each output.
const getHiddenOffset = (j: number): number => j * (INPUT_COUNT + 1);
const getOutputOffset = (k: number): number => getHiddenOffset(HIDDEN_COUNT) + k * (HIDDEN_COUNT + 1);
export const PARAMETER_COUNT = getOutputOffset(OUTPUT_COUNT);

export interface Sample {
  input: number[];
  target: number[];
}

export function forward(weights: number[], input: number[]): { hidden: number[]; output: number[] } {
  const hidden = new Array<number>(HIDDEN_COUNT);
  for (let j = 0; j < HIDDEN_COUNT; j++) {
    const sum = computeWeightedSum(weights, getHiddenOffset(j), input);
    hidden[j] = sum / Math.sqrt(1 + sum * sum);
  }
  const output = new Array<number>(OUTPUT_COUNT);
  for (let k = 0; k < OUTPUT_COUNT; k++) output[k] = computeWeightedSum(weights, getOutputOffset(k), hidden);
  return { hidden, output };
}

/** Backpropagation: returns the mean of ½ Σ (output − target)² over `samples`, and its gradient in `weights`. */
export function backward(weights: number[], samples: Sample[]): { loss: number; gradient: number[] } {
  const gradient = weights.map(() => 0);
  let loss = 0;
  for (const { input, target } of samples) {
    const { hidden, output } = forward(weights, input);
    const outputGradient = output.map((value, k) => value - target[k]);
    for (let k = 0; k < OUTPUT_COUNT; k++) {
      loss += outputGradient[k] * outputGradient[k] / 2;
      accumulateGradient(gradient, getOutputOffset(k), outputGradient[k], hidden);
    }
    for (let j = 0; j < HIDDEN_COUNT; j++) {
      let hiddenGradient = 0;
      for (let k = 0; k < OUTPUT_COUNT; k++) hiddenGradient += outputGradient[k] * weights[getOutputOffset(k) + j];
      // The derivative of h = s / √(1 + s²) is (1 − h²)^(3/2).
      const complement = 1 - hidden[j] * hidden[j];
      accumulateGradient(gradient, getHiddenOffset(j), hiddenGradient * complement * Math.sqrt(complement), input);
    }
  }
  return { loss: loss / samples.length, gradient: gradient.map((sum) => sum / samples.length) };
}

function computeWeightedSum(weights: number[], offset: number, inputs: number[]): number {
  let sum = weights[offset + inputs.length];
  for (let i = 0; i < inputs.length; i++) sum += weights[offset + i] * inputs[i];
  return sum;
}

/** Adds the gradient of the unit at `offset`. `sumGradient` is ∂loss/∂s, where s is that unit's weighted sum. */
function accumulateGradient(gradient: number[], offset: number, sumGradient: number, inputs: number[]): void {
  for (let i = 0; i < inputs.length; i++) gradient[offset + i] += sumGradient * inputs[i];
  gradient[offset + inputs.length] += sumGradient;
}
