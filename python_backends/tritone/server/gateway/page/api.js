// Calls to the gateway. A failure becomes an Error with its `status`, in words for someone who sees no API.

const MESSAGES = {
  404: "That voice is no longer on the server.",
  429: "The server is busy. Try again in a moment.",
  503: "The server cannot speak just now. Try again in a moment.",
};

export const access = { key: "", onRefused() {} };

export async function call(path, options = {}) {
  const headers = { ...options.headers, ...(access.key && { Authorization: `Bearer ${access.key}` }) };
  const response = await fetch(path, { ...options, headers }).catch(() => {
    throw new Error("The server cannot be reached.");
  });
  if (response.ok) return response;
  const { status } = response;
  if (status === 401) {
    access.onRefused();
    throw new Error(access.key ? "That is not this server's API key." : "This server needs its API key.");
  }
  const given = (await response.json().catch(() => null))?.error?.message;
  const message = MESSAGES[status] ?? (given ? plainly(given) : `The server answered ${status}.`);
  throw Object.assign(new Error(message), { status });
}

export function form(fields) {
  const body = new FormData();
  for (const [name, value] of Object.entries(fields)) body.set(name, value);
  return { method: "POST", body };
}

// Yields the objects of a response in server-sent events.
export async function* eventsOf(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (;;) {
    const { value, done } = await reader.read().catch(() => ({ done: true }));
    if (done) return;
    const events = (rest + value).split("\n\n");
    rest = events.pop();
    for (const event of events) yield JSON.parse(event.slice("data:".length));
  }
}

function plainly(message) {
  const cause = message
    .replace(/^invalid argument: (too large: )?/, "")
    .replace(/^reference_audio(\[\d+\])?/, "the recording")
    .replace(/^(text|name|voice) /, "the $1 ");
  return `${cause[0].toUpperCase()}${cause.slice(1)}.`;
}
