// Samples and audio files.

import { call, form } from "./api.js";

export const RATE = 24000;
export const USED_SECONDS = 30; // of a recording; the model uses no more
const SMALL_BYTES = 4 << 20; // a file that is sent as it is
const LARGEST_BYTES = 20 << 20; // one that still fits in a request, in base64

// `parts` are Int16Arrays.
export function wav(parts) {
  const bytes = parts.reduce((sum, part) => sum + part.byteLength, 0);
  const mono16Bit = [Uint32Array.of(16), Uint16Array.of(1, 1), Uint32Array.of(RATE, 2 * RATE), Uint16Array.of(2, 16)];
  const header = ["RIFF", Uint32Array.of(bytes + 36), "WAVEfmt ", ...mono16Bit, "data", Uint32Array.of(bytes)];
  return new Blob([...header, ...parts], { type: "audio/wav" });
}

export function dataUrl(blob) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result);
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(blob);
  });
}

// What to send of a chosen file. It is copied, so that the file can move afterwards.
export async function recordingOf(file) {
  const bytes = await file.arrayBuffer().catch(() => {
    throw new Error(`${file.name} cannot be read. It may have been moved or changed.`);
  });
  if (!bytes.byteLength) throw new Error(`${file.name} is empty.`);
  const copy = new Blob([bytes], { type: file.type });
  const decoded = await new OfflineAudioContext(1, 1, RATE).decodeAudioData(bytes).catch(() => null);
  if (decoded) return copy.size > SMALL_BYTES ? usedPart(decoded) : copy;
  // The server reads more formats than a browser does.
  if (copy.size > LARGEST_BYTES) throw new Error(`This browser cannot read ${file.name}. Choose a shorter recording.`);
  await call("clone_speaker", form({ wav_file: copy })).catch((error) => {
    throw error.status === 400 ? new Error(`${file.name} is not a recording that can be used.`) : error;
  });
  return copy;
}

async function usedPart(buffer) {
  const mono = new OfflineAudioContext(1, Math.min(buffer.length, USED_SECONDS * RATE), RATE);
  const source = new AudioBufferSourceNode(mono, { buffer });
  source.connect(mono.destination);
  source.start();
  const samples = (await mono.startRendering()).getChannelData(0);
  return wav([Int16Array.from(samples, (value) => Math.round(Math.max(-1, Math.min(1, value)) * 32767))]);
}
