// The server's own API, on the page's own origin.

import { byId } from "./dom.js";
import { parsed } from "./json.js";
import { say } from "./words.js";

const ROOT = new URL("..", location.href);
const PATIENCE_MS = 30_000;
const TRANSFER_MS = 600_000;
const PROXY_FAULTS = [502, 503, 504];
let asking;

function unreachable() {
  throw Object.assign(new Error(say("offline")), { offline: true });
}

function askForToken(refused) {
  asking ??= new Promise((resolve) => {
    const dialog = byId("token-dialog");
    byId("token-help").textContent = say(refused ? "tokenRefused" : "tokenHelp");
    dialog.onclose = () => {
      const input = byId("token");
      sessionStorage.setItem("token", input.validity.valid ? input.value.trim() : "");
      input.value = "";
      asking = undefined;
      resolve();
    };
    dialog.showModal();
  });
  return asking;
}

async function request(method, path, { body, headers, signal } = {}) {
  const token = sessionStorage.getItem("token");
  const response = await fetch(new URL(path, ROOT), {
    method,
    signal: signal ?? AbortSignal.timeout(PATIENCE_MS),
    body: typeof body === "object" && !(body instanceof Blob) ? JSON.stringify(body) : body,
    headers: { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }), ...headers },
  }).catch(unreachable);
  if (PROXY_FAULTS.includes(response.status)) unreachable();
  if (response.status === 401) {
    if (token === sessionStorage.getItem("token")) await askForToken(Boolean(token));
    return request(method, path, { body, headers, signal });
  }
  if (response.ok) return response;
  const { detail } = await response.json().catch(() => ({}));
  const reason = typeof detail === "string" ? detail : `${response.status} ${response.statusText}`;
  throw Object.assign(new Error(reason), { status: response.status });
}

const content = (response) => response.text().then(parsed).catch(unreachable);

export const get = async (path) => content(await request("GET", path));
export const post = async (path, body) => content(await request("POST", path, { body }));
export const tell = (method, path, body) => request(method, path, { body });
export const transfer = (method, path, body, ...stops) =>
  request(method, path, { body, signal: AbortSignal.any([AbortSignal.timeout(TRANSFER_MS), ...stops]) });

/** The zone in which the server reads a time that has no offset. */
export async function usersZone() {
  const remembered = await get("store/items?namespace=staffroom.memory&key=timezone").catch((error) => {
    if (error.offline) throw error;
  });
  return remembered?.value.value ?? get("page/zone");
}

/** A broken connection only ends the lines: the caller sees what is missing. */
async function* linesOf(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  while (true) {
    const { value } = await reader.read().catch(() => ({}));
    if (value === undefined) return;
    const lines = (rest + value).split(/\r?\n/);
    rest = lines.pop();
    yield* lines;
  }
}

/** A reply that comes as one line of JSON after another. */
export async function* steps(path, body, signal) {
  for await (const line of linesOf(await request("POST", path, { body, signal }))) yield JSON.parse(line);
}

/** A run's events from its very first, as [kind, data]. EventSource would not send the token. */
export async function* events(path, signal) {
  let [kind, data] = ["", ""];
  for await (const line of linesOf(await request("GET", path, { headers: { "Last-Event-ID": "-1" }, signal }))) {
    if (line.startsWith("event:")) kind = line.slice(6).trim().split("|")[0];
    else if (line.startsWith("data:")) data += line.slice(5);
    else if (!line) {
      if (data.trim()) yield [kind, parsed(data)];
      data = "";
    }
  }
}
