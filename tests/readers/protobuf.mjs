// As much of Protocol Buffers' wire format as it takes to talk to Perfetto.
import assert from "node:assert/strict";
import { Buffer } from "node:buffer";

const VARINT = 0;
const LENGTH_DELIMITED = 2;

/** @param {number} number @returns {number[]} */
function varint(number) {
  return number < 128 ? [number] : [(number & 127) | 128, ...varint(number >>> 7)];
}

/** @param {number} field @param {number} value */
export function numberField(field, value) {
  return Buffer.from([...varint((field << 3) | VARINT), ...varint(value)]);
}

/** @param {number} field @param {Buffer[]} parts */
export function bytesField(field, ...parts) {
  const body = Buffer.concat(parts);
  const head = [...varint((field << 3) | LENGTH_DELIMITED), ...varint(body.length)];
  return Buffer.concat([Buffer.from(head), body]);
}

class Reader {
  at = 0;

  /** @param {Buffer} buffer */
  constructor(buffer) {
    this.buffer = buffer;
  }

  get isAtEnd() {
    return this.at >= this.buffer.length;
  }

  number() {
    let value = 0n;
    for (let shift = 0n; ; shift += 7n) {
      const byte = this.buffer.readUInt8(this.at++);
      value |= BigInt(byte & 127) << shift;
      if (byte < 128) return Number(BigInt.asIntN(64, value));
    }
  }

  bytes() {
    const size = this.number();
    this.at += size;
    assert(this.at <= this.buffer.length, "a message is cut short");
    return this.buffer.subarray(this.at - size, this.at);
  }
}

/** Each value that a field has in a message.
 * @param {Buffer} message @param {number} field */
export function valuesOf(message, field) {
  const values = [];
  for (const reader = new Reader(message); !reader.isAtEnd;) {
    const tag = reader.number();
    const value = (tag & 7) === VARINT ? reader.number() : reader.bytes();
    if (tag >> 3 === field) values.push(value);
  }
  return values;
}

/** @param {Buffer} packed */
export function packedNumbers(packed) {
  const numbers = [];
  for (const reader = new Reader(packed); !reader.isAtEnd;) numbers.push(reader.number());
  return numbers;
}
