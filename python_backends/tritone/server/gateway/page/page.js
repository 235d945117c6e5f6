import { access, call, eventsOf, form } from "./api.js";
import { Player } from "./player.js";
import { RATE, USED_SECONDS, dataUrl, recordingOf, wav } from "./sound.js";

const RECORDING = "/"; // no voice can have this name

const $ = (id) => document.getElementById(id);
const say = (text) => ($("status").textContent = text);

let voices = [];
let sample = null; // a Blob that has not been saved
let recorder = null;
let speech = null; // the AbortController of what is playing
let words = [];
let clock = null; // the Player of a speech that is still arriving or playing
let frame = 0; // the next call of lightWord

function reporting(action) {
  return async (event) => {
    event?.preventDefault();
    $("error").textContent = "";
    try {
      await action();
    } catch (error) {
      say("");
      $("error").textContent = error.message;
      if (error.status === 404) refreshVoices();
    }
  };
}

// Ignores presses while the action runs. To disable the button would lose the keyboard's focus.
function oneAtATime(action) {
  let running = false;
  return async () => {
    if (running) return;
    running = true;
    await action().finally(() => (running = false));
  };
}

async function listLanguages() {
  const names = new Intl.DisplayNames("en", { type: "language" });
  const codes = (await (await call("v1/audio/languages")).json()).languages;
  const options = codes.map((code) => new Option(names.of(code.split(/[-_]/)[0]), code));
  options.sort((a, b) => a.text.localeCompare(b.text));
  $("language").replaceChildren($("language").options[0], ...options);
}

async function listVoices(chosen) {
  const listed = (await (await call("v1/voices")).json()).voices;
  if (!chosen && JSON.stringify(listed) === JSON.stringify(voices)) return; // or an open list would close
  voices = listed;
  showVoices(chosen ?? $("voice").value);
}

const refreshVoices = () => listVoices().catch(() => {});
const isStored = (name) => voices.some((voice) => voice.name === name && voice.category === "cloned");

function showVoices(chosen) {
  const option = (text, value) => new Option(text, value, false, value === chosen);
  const unsaved = sample ? [option("Your recording", RECORDING)] : [];
  $("voice").replaceChildren(...unsaved, ...voices.map(({ name }) => option(name, name)));
  offerRemoval();
}

function offerRemoval() {
  $("remove").hidden = !isStored($("voice").value);
}

async function load() {
  await listLanguages();
  $("key-form").hidden = true;
  await listVoices();
}

async function request(signal) {
  const voice = $("voice").value === RECORDING ? { ref_audio: await dataUrl(sample) } : { voice: $("voice").value };
  const fields = { input: $("text").value, language: $("language").value, ...voice };
  const send = (timed) =>
    call("v1/audio/speech", {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify({ ...fields, response_format: "pcm", stream_format: "sse", word_timestamps: timed }),
      signal,
    });
  // An export from an earlier release has no word times.
  return send(true).catch((error) => (error.status === 400 ? send(false) : Promise.reject(error)));
}

async function play(player, signal) {
  const began = performance.now();
  let complete = false;
  for await (const event of eventsOf(await request(signal))) {
    if (signal.aborted) return;
    if (event.type === "speech.audio.words") event.words.forEach(showWord);
    if (event.type === "speech.audio.done") complete = true;
    if (event.type !== "speech.audio.delta") continue;
    if (!player.samples) {
      $("first").textContent = `${Math.round(performance.now() - began)} ms`;
      say("Playing…");
    }
    player.add(event.audio);
    $("length").textContent = `${(player.samples / RATE).toFixed(1)} s`;
  }
  if (signal.aborted) return;
  $("took").textContent = `${((performance.now() - began) / 1000).toFixed(2)} s`;
  if (!complete) $("error").textContent = "The audio was cut short: the server failed or the connection broke.";
  await Promise.race([player.ended, new Promise((resolve) => signal.addEventListener("abort", resolve))]);
}

async function speak() {
  speech?.abort();
  const mine = (speech = new AbortController());
  const player = new Player();
  for (const id of ["first", "length", "took"]) $(id).textContent = "–";
  for (const id of ["sample", "replay"]) $(id).pause();
  $("result").hidden = true;
  $("words").replaceChildren();
  [words, clock] = [[], player];
  lightWord();
  $("stop").ariaDisabled = "false";
  say("Waiting for the first audio…");
  try {
    await play(player, mine.signal);
  } catch (error) {
    if (!mine.signal.aborted) throw error;
  } finally {
    player.close();
    if (speech === mine) {
      clock = null;
      $("stop").ariaDisabled = "true";
      say(mine.signal.aborted ? "Stopped." : "Done.");
      if (player.samples) $("download").href = show($("replay"), wav(player.parts));
      $("result").hidden = !player.samples;
    }
  }
}

function show(audio, blob) {
  URL.revokeObjectURL(audio.src);
  return (audio.src = URL.createObjectURL(blob));
}

function showWord({ text, start, end }) {
  const element = Object.assign(document.createElement("span"), { textContent: text });
  $("words").append(element, " ");
  words.push({ element, start, end });
}

function lightWord() {
  const playing = clock ?? ($("replay").paused ? null : $("replay"));
  const now = playing?.currentTime ?? -1;
  const spoken = words.find(({ start, end }) => start <= now && now < end)?.element;
  const lit = $("words").querySelector(".spoken");
  if (lit !== (spoken ?? null)) {
    lit?.classList.remove("spoken");
    spoken?.classList.add("spoken");
    if (spoken) $("words").scrollTop = spoken.offsetTop - $("words").clientHeight / 2;
  }
  cancelAnimationFrame(frame);
  if (playing) frame = requestAnimationFrame(lightWord);
}

function useSample(blob) {
  show($("sample"), (sample = blob));
  $("save-form").hidden = false;
  showVoices(RECORDING);
  say("Press Speak to hear this voice.");
}

async function chooseFile() {
  const [file] = $("file").files;
  if (file) useSample(await recordingOf(file).finally(() => ($("file").value = "")));
}

async function record() {
  if (recorder) return recorder.stop();
  if (!navigator.mediaDevices) throw new Error("Browsers record only on localhost or over HTTPS. Choose a file.");
  const microphone = await navigator.mediaDevices.getUserMedia({ audio: true }).catch((error) => {
    throw new Error(`The microphone cannot be used: ${error.message}`);
  });
  const parts = [];
  const timer = setTimeout(() => recorder?.stop(), USED_SECONDS * 1000);
  recorder = new MediaRecorder(microphone);
  recorder.ondataavailable = ({ data }) => {
    parts.push(data);
    say(`Recording… ${parts.length} s`);
  };
  recorder.onstop = () => {
    clearTimeout(timer);
    for (const track of microphone.getTracks()) track.stop();
    useSample(new Blob(parts, { type: parts[0]?.type.split(";")[0] }));
    recorder = null;
    $("record").textContent = "Record";
  };
  recorder.start(1000);
  $("record").textContent = "Finish recording";
  say("Recording…");
}

async function save() {
  const name = $("name").value.trim().normalize();
  if (!name) throw new Error("Give the voice a name.");
  await listVoices();
  const replace = isStored(name);
  if (replace && !confirm(`Replace the voice ${name}?`)) return;
  await call("v1/audio/voices", form({ name, replace, audio_sample: sample }));
  sample = null;
  $("sample").pause();
  $("voice").focus();
  $("save-form").hidden = true;
  await listVoices(name);
  say(`Saved ${name}.`);
}

async function remove() {
  const name = $("voice").value;
  if (!confirm(`Remove the voice ${name} from the server?`)) return;
  await call(`v1/audio/voices/${encodeURIComponent(name)}`, { method: "DELETE" });
  $("voice").focus();
  await listVoices();
  say(`Removed ${name}.`);
}

access.onRefused = () => ($("key-form").hidden = false);
$("speak-form").onsubmit = reporting(speak);
$("replay").onplay = lightWord;
$("stop").onclick = () => speech?.abort();
$("voice").onchange = offerRemoval;
$("voice").onfocus = window.onfocus = refreshVoices;
$("remove").onclick = reporting(oneAtATime(remove));
$("record").onclick = reporting(oneAtATime(record));
$("file").onchange = reporting(chooseFile);
$("save-form").onsubmit = reporting(oneAtATime(save));
$("key-form").onsubmit = reporting(() => {
  access.key = $("key").value.trim();
  return load();
});
reporting(load)();
