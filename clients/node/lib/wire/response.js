'use strict';

/*
 * Reads an HTTP/1.1 response. node:http would take as long for one batch as all else takes for 64
 * checks. These generators yield when they need more bytes, and are resumed with them.
 */

const { RationError } = require('../errors.js');

const MAX_HEAD_BYTES = 64 * 1024;

/**
 * @typedef {{ status: number, body: string, keepsOpen: boolean }} Response
 * @typedef {{ bytes: Buffer }} Input What has come and is not read yet
 */

/**
 * @template T
 * @typedef {Generator<void, T, Buffer>} Reader
 */

const notHttp = () => new RationError(502, 'the reply is not HTTP; check the URL');

/**
 * @param {Input} input
 * @param {string} end
 * @returns {Reader<string>}
 */
function* readUntil(input, end) {
  let place;
  while ((place = input.bytes.indexOf(end)) < 0) {
    if (input.bytes.length > MAX_HEAD_BYTES) throw notHttp();
    input.bytes = input.bytes.length ? Buffer.concat([input.bytes, yield]) : yield;
  }
  const text = input.bytes.toString('latin1', 0, place);
  input.bytes = input.bytes.subarray(place + end.length);
  return text;
}

/**
 * @param {Input} input
 * @param {number} count
 * @param {Buffer[]} parts Gets the bytes
 * @returns {Reader<void>}
 */
function* readBytes(input, count, parts) {
  while (count > input.bytes.length) {
    parts.push(input.bytes);
    count -= input.bytes.length;
    input.bytes = yield;
  }
  parts.push(input.bytes.subarray(0, count));
  input.bytes = input.bytes.subarray(count);
}

/**
 * @param {Input} input
 * @param {Buffer[]} parts Gets the bytes
 * @returns {Reader<void>}
 */
function* readChunks(input, parts) {
  for (let count; (count = parseInt(yield* readUntil(input, '\r\n'), 16)) !== 0;) {
    if (!(count > 0)) throw notHttp();
    yield* readBytes(input, count, parts);
    yield* readUntil(input, '\r\n');
  }
  while (yield* readUntil(input, '\r\n')); // trailers
}

/**
 * A body that gives no length is left unread. Ration sends none such, and of a gateway's error only
 * the status matters.
 * @returns {Reader<Response>}
 */
function* readResponse() {
  const input = { bytes: yield };
  // Another protocol may never send an empty line.
  while (input.bytes.length < 5) input.bytes = Buffer.concat([input.bytes, yield]);
  if (input.bytes.toString('latin1', 0, 5) !== 'HTTP/') throw notHttp();
  let head, status;
  do {
    head = yield* readUntil(input, '\r\n\r\n');
    status = Number(/^HTTP\/1\.[01] (\d{3})/.exec(head)?.[1]);
    if (!status) throw notHttp();
  } while (status < 200);

  const isChunked = /\ntransfer-encoding:.*chunked/i.test(head);
  const length = /\ncontent-length:\s*(\d+)/i.exec(head)?.[1];
  /** @type {Buffer[]} */
  const parts = [];
  yield* isChunked ? readChunks(input, parts) : readBytes(input, Number(length ?? 0), parts);
  const closes = /^HTTP\/1\.0|\nconnection:.*close/i.test(head) || (!isChunked && !length);
  const body = parts.length === 1 ? parts[0] : Buffer.concat(parts);
  return { status, body: body.toString(), keepsOpen: !closes && !input.bytes.length };
}

module.exports = { readResponse };
