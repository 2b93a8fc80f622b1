// The fields of the settings screen's forms. No secret is ever filled in, or kept after its form has gone.

import { el } from "./dom.js";
import { say } from "./settings-words.js";

const PROVIDERS = ["deepseek", "openai", "anthropic", "google_genai", "ollama", "local"];
const EXAMPLE_URLS = { ollama: "http://127.0.0.1:11434", local: "http://127.0.0.1:1234/v1" };
const PLAIN = { autocomplete: "off", autocapitalize: "none", spellcheck: "false" };

const field = (name, options = {}, label = name) =>
  el("label", {}, say(label), el("input", { name, ...PLAIN, ...options }));
const secret = (name, options = {}) => field(name, { type: "password", autocomplete: "new-password", ...options });
const more = (...fields) => el("details", {}, el("summary", {}, say("more")), el("div", {}, fields));
const input = (label) => label.lastChild;

const naming = ({ name, aliases } = {}) => [
  field("name", { value: name, placeholder: say("nameExample"), maxlength: 80 }),
  field("aliases", { value: aliases?.join(", ") }),
];

function model() {
  const choices = PROVIDERS.map((value) => el("option", { value }, say(value)));
  const picker = el("select", { name: "provider", onchange: fit }, choices);
  const [key, name, url] = [secret("key"), field("model", {}, "modelName"), field("url", { inputmode: "url" })];
  const rest = more(name, url);
  function fit() {
    const provider = picker.value;
    // A key that was typed for one provider must not go to the next.
    input(key).value = "";
    input(key).required = !(provider in EXAMPLE_URLS);
    input(name).required = rest.open = provider !== "deepseek";
    input(name).placeholder = provider === "deepseek" ? "deepseek-flash" : "";
    input(url).required = provider === "local";
    input(url).placeholder = EXAMPLE_URLS[provider] ?? "";
  }
  fit();
  return [el("label", {}, say("provider"), picker), key, rest];
}

function mail({ providers }, account) {
  const hint = el("p", { class: "hint", id: "password-hint" });
  const asBefore = (name) => field(name, { value: account?.servers[name] });
  const [imap, smtp, caldav, user] = ["imap", "smtp", "caldav", "user"].map(asBefore);
  const address = field("address", { required: true, inputmode: "email", value: account?.address, oninput: fit });
  const rest = more(imap, smtp, caldav, user, naming(account));
  function fit() {
    const domain = input(address).value.trim().toLowerCase().match(/@([^@>]+\.[^@>]+)>?$/)?.[1];
    const known = providers.find(({ domains }) => domains.includes(domain));
    hint.textContent = known?.hint ?? "";
    input(imap).placeholder = known?.imap ?? "imaps://imap.example.com";
    input(smtp).placeholder = known?.smtp ?? "smtps://smtp.example.com";
    input(imap).required = Boolean(domain && !known);
  }
  const reveal = () => (rest.open ||= input(imap).required || input(imap).value !== "");
  input(address).addEventListener("change", reveal);
  fit();
  reveal();
  return [address, secret("password", { required: true, "aria-describedby": hint.id }), hint, rest];
}

const vendor = (kind) => (state, account) => {
  const saved = state.accounts.some((each) => each.kind === kind);
  const client = { required: !saved, placeholder: saved && say("asSaved") };
  return [
    el("p", { class: "hint" }, say(`${kind}Help`)),
    el("input", { type: "hidden", name: "kind", value: kind }),
    field("client_id", client),
    kind === "google" && secret("client_secret", client),
    more(field("address", { value: account?.address }), kind === "microsoft" && field("tenant"), naming(account)),
  ];
};

const url = (label) => field("url", { required: true, inputmode: "url" }, label);
const first = () => el("label", { class: "tick" }, el("input", { type: "checkbox", name: "first" }), say("first"));

/** Each has the route that takes it, and makes its fields from the screen's state and the account, if there is one. */
export const FORMS = {
  model: { route: "model", fields: model },
  addMail: { route: "mail", fields: mail },
  google: { route: "sign-in", fields: vendor("google") },
  microsoft: { route: "sign-in", fields: vendor("microsoft") },
  addCalendar: { route: "calendar", fields: () => [url("caldav"), field("user"), secret("password"), more(naming())] },
  addSubscription: { route: "subscription", fields: () => [url("feed"), naming()[0]] },
  change: { route: "saved", fields: (state, account) => [naming(account), first()] },
};

export function valuesOf(form) {
  const values = Object.fromEntries(new FormData(form));
  // A comma inside a quoted name parts nothing.
  if ("aliases" in values) values.aliases = values.aliases.match(/(?:"[^"]*"|[^,，])+/g) ?? [];
  if ("first" in values) values.first = true;
  return values;
}
