// Plays a speech as it arrives, and keeps its samples.

import { RATE } from "./sound.js";

const HEAD_START = 0.08; // seconds of slack for the next chunk, whenever playing starts

export class Player {
  parts = [];
  samples = 0;
  ended = Promise.resolve(); // when all that was added has been played
  #context = new AudioContext({ sampleRate: RATE });
  #next = 0; // in whole samples of the context's clock, so that chunks meet exactly

  add(base64) {
    const part = new Int16Array(Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0)).buffer);
    const context = this.#context;
    const buffer = context.createBuffer(1, part.length, RATE);
    buffer.copyToChannel(Float32Array.from(part, (value) => value / 32768), 0);
    const source = new AudioBufferSourceNode(context, { buffer });
    source.connect(context.destination);
    if (this.#next <= context.currentTime * RATE) this.#next = Math.ceil((context.currentTime + HEAD_START) * RATE);
    source.start(this.#next / RATE);
    this.ended = new Promise((resolve) => (source.onended = resolve));
    this.#next += part.length;
    this.samples += part.length;
    this.parts.push(part);
  }

  // Seconds into the speech, without any time that was spent waiting for it.
  get currentTime() {
    return (this.samples - Math.max(0, this.#next - this.#context.currentTime * RATE)) / RATE;
  }

  close() {
    this.#context.close();
  }
}
