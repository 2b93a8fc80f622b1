// The files folder: a list to download from, and uploads by the file picker or by dropping on the page.

import { get, transfer } from "./api.js";
import { byId, el, fill } from "./dom.js";
import { say } from "./words.js";

const MOST_LISTED = 200;
const MOST_BYTES = 100_000_000;

const [dialog, picker, filter, status, box] = ["files", "file-picker", "file-filter", "file-status", "message"].map(byId);
const address = (name) => `page/files/${encodeURIComponent(name)}`;
let files = [];

const tell = (text) => (status.textContent = text);

async function download(name) {
  const href = URL.createObjectURL(await (await transfer("GET", address(name))).blob());
  el("a", { href, download: name.split("/").at(-1) }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function row({ name, size }) {
  const onclick = () => download(name).catch(({ message }) => tell(message));
  return el(
    "li",
    {},
    el("button", { type: "button", "aria-label": say("download", name), "data-key": name, onclick }, name),
    el("span", {}, `${Math.max(1, Math.round(size / 1000)).toLocaleString("en")} kB`),
  );
}

function draw() {
  const found = files.filter(({ name }) => name.toLowerCase().includes(filter.value.trim().toLowerCase()));
  filter.hidden = !files.length;
  const remark = !found.length ? say("noFiles") : found.length > MOST_LISTED && say("moreFiles");
  fill(byId("file-list"), found.slice(0, MOST_LISTED).map(row), remark && el("li", {}, el("span", {}, remark)));
}

async function show(news = "") {
  tell(news);
  if (!dialog.open) dialog.showModal();
  try {
    files = await get("page/files");
    draw();
  } catch ({ message }) {
    tell(message);
  }
}

/** The name goes into the message, since that is how a request refers to a file. */
function mention(name) {
  box.value = `${box.value.trimEnd()} “${name}” `.trimStart();
  box.dispatchEvent(new Event("input"));
}

async function upload(chosen) {
  const faults = [];
  for (const file of chosen) {
    await show(say("uploading", file.name));
    try {
      // A server that refuses a body half sent looks to the browser as if it were down.
      if (file.size > MOST_BYTES) throw new Error(say("tooLarge", MOST_BYTES / 1_000_000));
      mention((await (await transfer("PUT", address(file.name), file)).json()).name);
    } catch ({ message }) {
      faults.push(`${file.name}: ${message}`);
    }
  }
  picker.value = "";
  if (faults.length) return show(faults.join("\n"));
  dialog.close();
  box.focus();
}

const holdsFiles = ({ dataTransfer }) => dataTransfer.types.includes("Files");

byId("open-files").onclick = () => show();
byId("upload").onclick = () => picker.click();
picker.onchange = () => upload([...picker.files]);
filter.placeholder = say("findFile");
filter.oninput = draw;
addEventListener("dragover", (event) => holdsFiles(event) && event.preventDefault());
addEventListener("drop", (event) => {
  if (!holdsFiles(event)) return;
  event.preventDefault();
  upload([...event.dataTransfer.files]);
});
