/** Returns a replacement for `Math.random`: the sfc32 generator, seeded with four 32-bit words. */
export function createSeededRandom([a, b, c, d]: number[]): () => number {
  const generateWord = (): number => {
    const result = (a + b + d) | 0;
    d = (d + 1) | 0;
    a = b ^ (b >>> 9);
    b = (c + (c << 3)) | 0;
    c = (((c << 21) | (c >>> 11)) + result) | 0;
    return result >>> 0;
  };
  return () => ((generateWord() >>> 5) * 2 ** 26 + (generateWord() >>> 6)) / 2 ** 53;
}
