import { el, fill, icon } from "./dom.js";
import { say } from "./words.js";

const SHEETS = "M5.5 5.5h7.5v7.5h-7.5zM3 10.5V3h7.5";
const TICK = "M3 8.5l3.5 3.5L13 4.5";
const TICK_MS = 1500;

async function copy(text) {
  if (navigator.clipboard) return navigator.clipboard.writeText(text);
  // A page that another machine serves over plain HTTP has no `navigator.clipboard`.
  const source = el("textarea", { class: "unseen", readonly: true }, text);
  document.body.append(source);
  source.select();
  const copied = document.execCommand("copy");
  source.remove();
  if (!copied) throw new Error("The browser refused to copy.");
}

export function copyButton(text) {
  const button = el("button", { class: "quiet", type: "button" });
  function show(label, path) {
    button.title = button.ariaLabel = say(label);
    fill(button, icon(path));
  }
  button.onclick = async () => {
    await copy(text);
    button.focus();
    show("copied", TICK);
    setTimeout(show, TICK_MS, "copy", SHEETS);
  };
  show("copy", SHEETS);
  return button;
}
