// Portable: see context_script.ts. Values cross the boundary of a context as text, so that no object is shared.

/**
 * Encodes plain data as JSON that also preserves -0, infinities, NaN, undefined and floating-point typed arrays.
 * @throws TypeError for any other value, or for one that is nested too deeply to be anything but circular.
 */
export function encodeValue(value: unknown, depth = 0): string {
  if (typeof value === "number") {
    if (value - value === 0) return value === 0 && 1 / value < 0 ? "-0" : `${value}`;
    return value > 0 ? "1e999" : value < 0 ? "-1e999" : '{"$":"NaN"}';
  }
  if (value === undefined) return '{"$":"undefined"}';
  if (value === null || typeof value === "string" || typeof value === "boolean") return JSON.stringify(value);
  const prototype = depth < 16 && Object.getPrototypeOf(value);
  const isTypedArray = prototype === Float64Array.prototype || prototype === Float32Array.prototype;
  let text = "";
  if (isTypedArray || prototype === Array.prototype) {
    const elements = value as unknown[];
    for (let i = 0; i < elements.length; i++) {
      if (!(i in elements)) throw new TypeError("Cannot encode a sparse array");
      text += (i > 0 ? "," : "") + encodeValue(elements[i], depth + 1);
    }
    return isTypedArray ? `{"$":"${prototype.constructor.name}","elements":[${text}]}` : `[${text}]`;
  }
  if (prototype !== Object.prototype || "$" in (value as object)) throw new TypeError("Cannot encode this value");
  for (const [key, child] of Object.entries(value)) {
    text += `${text && ","}${JSON.stringify(key)}:${encodeValue(child, depth + 1)}`;
  }
  return `{${text}}`;
}

export function decodeValue(text: string): unknown {
  const restoreValue = (node: unknown): unknown => {
    if (typeof node !== "object" || node === null) return node;
    const tagged = node as Record<string, unknown> & { elements: number[] };
    for (const key of Object.keys(node)) tagged[key] = restoreValue(tagged[key]);
    if (tagged.$ === undefined) return node;
    if (tagged.$ === "NaN" || tagged.$ === "undefined") return tagged.$ === "NaN" ? NaN : undefined;
    return new (tagged.$ === "Float64Array" ? Float64Array : Float32Array)(tagged.elements);
  };
  return text.includes('"$"') ? restoreValue(JSON.parse(text)) : JSON.parse(text);
}
