// The TeX of everyday sums, as MathML. A formula with anything else in it is shown as it was written.

import { el, math } from "./dom.js";
import tex from "./tex.json" with { type: "json" };

const TOKEN = new RegExp(
  String.raw`\\(?:${tex.words.join("|")})\{[^{}]*\}|\\[A-Za-z]+|\\.|\d(?:[.,]?\d|\{,\}\d)*|\S`,
  "gsu",
);
const SCRIPTS = { "^": "msup", _: "msub" };

function sign(text) {
  if (/^\d/.test(text)) return math("mn", {}, text.replaceAll("{,}", ","));
  if (!text.trim()) return math("mspace", { width: text && "0.25em" });
  return /^[\p{L}$%]/u.test(text) ? math("mi", {}, text) : math("mo", {}, text.replace("-", "−"));
}

function atom(tokens) {
  const token = tokens.shift();
  if (token === "{") return row(tokens, "}");
  if (token === undefined || "}&^_".includes(token)) throw new SyntaxError(token);
  if (!token.startsWith("\\")) return sign(token);
  const [, name, words] = token.match(/^\\(.+?)(?:\{(.*)\})?$/s);
  if (words !== undefined) return math("mtext", {}, words.replace(/\\(?=\W)/g, "").replaceAll(" ", "\u00a0"));
  if (/^[dt]?frac$/.test(name)) return math("mfrac", {}, atom(tokens), atom(tokens));
  if (name === "sqrt" && tokens[0] !== "[") return math("msqrt", {}, atom(tokens));
  if (name === "boxed") return atom(tokens);
  if (Object.hasOwn(tex.signs, name)) return sign(tex.signs[name]);
  throw new SyntaxError(token);
}

function row(tokens, closing) {
  const nodes = [];
  while (tokens[0] !== closing) {
    const script = nodes.length && SCRIPTS[tokens[0]];
    if (script) tokens.shift();
    nodes.push(script ? math(script, {}, nodes.pop(), atom(tokens)) : atom(tokens));
  }
  tokens.shift();
  return math("mrow", {}, nodes);
}

/** `written` has its delimiters. */
export function formula(written) {
  const source = written.replace(/^(\$\$?|\\[[(])|(\$\$?|\\[\])])$/g, "");
  try {
    return math("math", { display: /^(\$\$|\\\[)/.test(written) && "block" }, row(source.match(TOKEN) ?? []));
  } catch {
    return el("code", {}, source.trim());
  }
}
