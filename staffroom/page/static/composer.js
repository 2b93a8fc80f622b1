// The message box. What is typed in it is kept until the thread has it.

import { post } from "./api.js";
import { handOver } from "./approval.js";
import { byId } from "./dom.js";
import { keep, kept } from "./kept.js";
import { say } from "./words.js";

const box = byId("message");
let conversation;
let sending = false;

function write(text) {
  box.value = text;
  keep("message", conversation.id, text);
}

export function composeIn(opened) {
  conversation = opened;
  box.value = kept("message", conversation.id) ?? "";
}

export function giveBack(text, asked = conversation) {
  const whole = [text, kept("message", asked.id)].filter(Boolean).join("\n");
  if (asked.id === conversation.id) write(whole);
  else keep("message", asked.id, whole);
}

function agreed(title, text, action) {
  const dialog = byId("question");
  byId("question-title").textContent = title;
  byId("question-text").textContent = text;
  byId("agree").textContent = action;
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onsubmit = dialog.oncancel = ({ submitter }) => resolve(submitter === byId("agree"));
  });
}

/** The server knows nothing of changes on the cards: it takes a yes as approval of the originals. */
async function mayPass(text, cards) {
  if (!cards?.changed()) return true;
  if (!(await post("page/is-yes", text))) return agreed(say("withdraw"), say("withdrawHelp"), say("sendAnyway"));
  if ((await agreed(say("asShown"), cards.tally(), say("confirm"))) && cards.confirm()) write("");
  return false;
}

/** Sends what is in the box, or else `offered`: the words of a button. */
export async function send(cards, offered) {
  const [asked, text] = [conversation, offered ?? box.value];
  if (!text.trim() || sending || asked.live || !asked.loaded) return;
  sending = true;
  try {
    if (!(await mayPass(text, cards)) || asked !== conversation) return;
    if (!offered) write("");
    if (await asked.ask(text, cards?.pause)) handOver(asked.id);
    else if (!offered) giveBack(text, asked);
  } finally {
    sending = false;
  }
}

box.oninput = () => write(box.value);
box.onkeydown = (event) => {
  // Safari ends a composition before its Enter arrives, and marks that Enter only with the code 229.
  if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.keyCode === 229) return;
  event.preventDefault();
  box.form.requestSubmit();
};
