/** The message format between kernel and view; idml_widget/widgets/wire.py describes it. */

export const CHUNK_BYTES = 700_000;

const ARRAYS = {
  uint8: Uint8Array,
  uint16: Uint16Array,
  int32: Int32Array,
  float32: Float32Array,
  float64: Float64Array,
};

const padded = (length: number) => Math.ceil(length / 8) * 8;

/** Lab hands over a DataView and Colab a Uint8Array, either one part of a larger buffer. */
export function bytesOf(view: ArrayBufferView): Uint8Array {
  return new Uint8Array(view.buffer, view.byteOffset, view.byteLength);
}

export function encode(message: unknown): Uint8Array {
  const arrays: [number, Uint8Array][] = [];
  let size = 0;
  const json = JSON.stringify(message, (_key, value) => {
    const dtype = Object.entries(ARRAYS).find(([, type]) => value instanceof type)?.[0];
    if (!dtype) return value;
    const start = size;
    arrays.push([start, bytesOf(value)]);
    size += padded(value.byteLength);
    return { $array: dtype, start, length: value.length };
  });
  const header = new TextEncoder().encode(json);
  const body = padded(4 + header.length);
  const data = new Uint8Array(body + size).fill(" ".charCodeAt(0), 4, body);
  new DataView(data.buffer).setUint32(0, body - 4, true);
  data.set(header, 4);
  for (const [start, bytes] of arrays) data.set(bytes, body + start);
  return data;
}

export function decode(chunks: Uint8Array[]): unknown {
  const data = new Uint8Array(chunks.reduce((size, chunk) => size + chunk.length, 0));
  let filled = 0;
  for (const chunk of chunks) {
    data.set(chunk, filled);
    filled += chunk.length;
  }
  const body = 4 + new DataView(data.buffer).getUint32(0, true);
  return JSON.parse(new TextDecoder().decode(data.subarray(4, body)), (_key, value) => {
    const type = ARRAYS[value?.$array as keyof typeof ARRAYS];
    return type ? new type(data.buffer, body + value.start, value.length) : value;
  });
}
