import { type Cipheriv, createCipheriv, createHash } from "node:crypto";

const ZEROS = new Uint8Array(2048);

/**
 * A deterministic random stream that depends only on its key. It uses AES in counter mode, so a plugin that infers past
 * values from its observations cannot recover the key or predict future values.
 */
export class Random {
  readonly #cipher: Cipheriv;
  #keystream = new DataView<ArrayBufferLike>(new ArrayBuffer(0));
  #offset = 0;
  #cachedGaussian: number | undefined;

  constructor(...key: unknown[]) {
    this.#cipher = createCipheriv("aes-256-ctr", hashKey(key), new Uint8Array(16));
  }

  /** Samples uniformly from [0, 1), with 53 random bits. */
  uniform(): number {
    if (this.#offset === this.#keystream.byteLength) {
      const block = this.#cipher.update(ZEROS);
      this.#keystream = new DataView(block.buffer, block.byteOffset, block.length);
      this.#offset = 0;
    }
    const high = this.#keystream.getUint32(this.#offset, true) >>> 5;
    const low = this.#keystream.getUint32(this.#offset + 4, true) >>> 6;
    this.#offset += 8;
    return (high * 2 ** 26 + low) / 2 ** 53;
  }

  /** Samples uniformly from [min, max). */
  between(min: number, max: number): number {
    return min + (max - min) * this.uniform();
  }

  /** Samples the standard normal distribution by Marsaglia's polar method, which yields two values at a time. */
  gaussian(): number {
    const cached = this.#cachedGaussian;
    this.#cachedGaussian = undefined;
    if (cached !== undefined) return cached;
    while (true) {
      const x = this.between(-1, 1);
      const y = this.between(-1, 1);
      const radiusSquared = x * x + y * y;
      if (radiusSquared >= 1 || radiusSquared === 0) continue;
      const scale = Math.sqrt(-2 * Math.log(radiusSquared) / radiusSquared);
      this.#cachedGaussian = y * scale;
      return x * scale;
    }
  }
}

/** Derives a seed of four 32-bit words, from which `key` cannot be recovered. */
export function deriveSeedWords(...key: unknown[]): number[] {
  const bytes = hashKey(key);
  return [0, 4, 8, 12].map((offset) => new DataView(bytes.buffer, bytes.byteOffset).getUint32(offset, true));
}

function hashKey(key: unknown[]): Uint8Array {
  return createHash("sha256").update(JSON.stringify(key)).digest();
}
