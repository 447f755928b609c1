// Reads the zip format. fflate's own reader inflates an entry to the end of its data, whatever size the entry declares.
import { crc32 } from "node:zlib";
import { Inflate } from "fflate";

const END_SIGNATURE = 0x06054b50;
const ZIP64_LOCATOR_SIGNATURE = 0x07064b50;
const CENTRAL_HEADER_SIGNATURE = 0x02014b50;
const END_RECORD_BYTES = 22;
const MAX_COMMENT_BYTES = 0xffff;
/** A 32-bit field with this value is continued in the ZIP64 extra field. */
const ZIP64_MARKER = 0xffffffff;
const [STORED, DEFLATED] = [0, 8];
/** Deflate expands data at most 1032 times, so inflation stops within about 16 MB of an entry's declared size. */
const INFLATE_CHUNK_BYTES = 16 << 10;
/** Bytes 128 to 255 of code page 437, the zip format's original encoding of names. */
const CP437_UPPER_HALF = "ÇüéâäàåçêëèïîìÄÅÉæÆôöòûùÿÖÜ¢£¥₧ƒáíóúñÑªº¿⌐¬½¼¡«»░▒▓│┤╡╢╖╕╣║╗╝╜╛┐" +
  "└┴┬├─┼╞╟╚╔╩╦╠═╬╧╨╤╥╙╘╒╓╫╪┘┌█▄▌▐▀αßΓπΣσµτΦΘΩδ∞φε∩≡±≥≤⌠⌡÷≈°∙·√ⁿ²■\u00a0";
const [ZIP64_FIELD, UNICODE_PATH_FIELD] = [1, 0x7075];

export interface ZipEntry {
  name: string;
  /** The uncompressed size that the archive declares, in bytes. */
  size: number;
  /** The CRC-32 of the uncompressed content. */
  checksum: number;
  compressionMethod: number;
  isEncrypted: boolean;
  compressedData: Uint8Array;
}

/** Yields the entries of the central directory. Throws if the archive is malformed. */
export function* iterateZipEntries(zip: Uint8Array): Generator<ZipEntry> {
  const view = new DataView(zip.buffer, zip.byteOffset, zip.length);
  const readUint16 = (offset: number): number => view.getUint16(offset, true);
  const readUint32 = (offset: number): number => view.getUint32(offset, true);
  const readUint64 = (offset: number): number => Number(view.getBigUint64(offset, true));

  let endOffset = zip.length - END_RECORD_BYTES;
  const minEndOffset = Math.max(0, endOffset - MAX_COMMENT_BYTES);
  while (endOffset >= minEndOffset && readUint32(endOffset) !== END_SIGNATURE) endOffset--;
  if (endOffset < minEndOffset) throw new Error("it has no central directory");
  const isZip64 = endOffset >= 20 && readUint32(endOffset - 20) === ZIP64_LOCATOR_SIGNATURE;
  const entryCount = isZip64 ? readUint64(readUint64(endOffset - 12) + 32) : readUint16(endOffset + 10);
  let offset = isZip64 ? readUint64(readUint64(endOffset - 12) + 48) : readUint32(endOffset + 16);

  for (let index = 0; index < entryCount; index++) {
    if (readUint32(offset) !== CENTRAL_HEADER_SIGNATURE) throw new Error("its central directory is malformed");
    const nameEnd = offset + 46 + readUint16(offset + 28);
    const extraEnd = nameEnd + readUint16(offset + 30);
    const findExtraField = (id: number): number => {
      let fieldOffset = nameEnd;
      while (fieldOffset < extraEnd && readUint16(fieldOffset) !== id) fieldOffset += 4 + readUint16(fieldOffset + 2);
      return fieldOffset;
    };
    // The Unicode path field has a version byte and a CRC-32 before the name.
    const pathOffset = findExtraField(UNICODE_PATH_FIELD);
    const nameBytes = pathOffset < extraEnd
      ? zip.subarray(pathOffset + 9, pathOffset + 4 + readUint16(pathOffset + 2))
      : zip.subarray(offset + 46, nameEnd);
    // The ZIP64 field holds the marked values in this order.
    const extraOffset = findExtraField(ZIP64_FIELD);
    let zip64ValueCount = 0;
    const [size, compressedSize, localOffset] = [24, 20, 42].map((fieldOffset) => readUint32(offset + fieldOffset))
      .map((value) => value === ZIP64_MARKER ? readUint64(extraOffset + 4 + 8 * zip64ValueCount++) : value);
    const dataOffset = localOffset + 30 + readUint16(localOffset + 26) + readUint16(localOffset + 28);
    yield {
      name: decodeName(nameBytes),
      size,
      checksum: readUint32(offset + 16),
      compressionMethod: readUint16(offset + 10),
      isEncrypted: (readUint16(offset + 8) & 1) === 1,
      compressedData: zip.subarray(dataOffset, dataOffset + compressedSize),
    };
    offset = extraEnd + readUint16(offset + 32);
  }
}

/** macOS writes names in UTF-8 without setting the flag for it, so the flag is ignored. */
function decodeName(bytes: Uint8Array): string {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes).normalize();
  } catch {
    return Array.from(bytes, (byte) => byte < 128 ? String.fromCharCode(byte) : CP437_UPPER_HALF[byte - 128]).join("");
  }
}

/** Returns an entry's content. Throws as soon as the content is known to differ from the declared size. */
export function readZipEntry(entry: ZipEntry): Uint8Array {
  const { name, size, checksum, compressionMethod, isEncrypted, compressedData } = entry;
  if (isEncrypted) throw new Error(`${name} is encrypted with a password`);
  const content = new Uint8Array(size);
  let length = 0;
  const appendChunk = (chunk: Uint8Array): void => {
    if (length + chunk.length > size) throw new Error(`an entry is larger than its declared ${size} bytes`);
    content.set(chunk, length);
    length += chunk.length;
  };
  if (compressionMethod === STORED) appendChunk(compressedData);
  else if (compressionMethod === DEFLATED) {
    const stream = new Inflate(appendChunk);
    for (let offset = 0; offset < compressedData.length; offset += INFLATE_CHUNK_BYTES) {
      const end = offset + INFLATE_CHUNK_BYTES;
      stream.push(compressedData.subarray(offset, end), end >= compressedData.length);
    }
  } else throw new Error(`${name} has the unsupported compression method ${compressionMethod}`);
  if (length < size) throw new Error(`an entry is smaller than its declared ${size} bytes`);
  if (crc32(content) !== checksum) throw new Error(`${name} is corrupt: it fails its CRC check`);
  return content;
}
