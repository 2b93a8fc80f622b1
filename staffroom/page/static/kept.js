// What was typed in this tab, by kind and thread. It outlives a reload.

const KINDS = ["message", "sent", "cards", "unused"];

export const kept = (kind, thread = "") => JSON.parse(sessionStorage.getItem(`${kind}/${thread}`));

export const keep = (kind, thread = "", value = null) =>
  sessionStorage.setItem(`${kind}/${thread}`, JSON.stringify(value));

export const forget = (thread) => KINDS.forEach((kind) => sessionStorage.removeItem(`${kind}/${thread}`));
