// The rules for new mail, as the bell lists and edits them.

import { el } from "./dom.js";
import { markdown } from "./markdown.js";

export const RULE_WORDS = {
  rules: ["Mail rules", "邮件规则"],
  addRule: ["Add a rule", "添加规则"],
  remove: ["Remove", "删除"],
  words: ["The rule in your words", "规则内容"],
  sender: ["Sender: an address, a domain or a name", "发件人：地址、域名或姓名"],
  subject: ["Subject holds", "主题包含"],
  whoMatches: [
    "With a sender or subject, only those decide. With neither, the model goes by your words.",
    "填了发件人或主题，就只按它们匹配；都不填，则由模型按规则内容判断。",
  ],
  sort: ["Sort as", "归为"],
  "": ["As usual", "照常分类"],
  answer: ["Needs an answer", "需要回复"],
  know: ["Worth knowing", "值得一看"],
  ignore: ["Ignore", "忽略"],
  move_to: ["Move to folder", "移到文件夹"],
  mark_read: ["Mark as read", "标为已读"],
};
const SORTS = ["", "answer", "know", "ignore"];
const NEW = "new rule";

/** The second argument is the bell's own state and controls. */
export function mailRules({ watching, rules = [] }, { editing, ended, say, button, row, edit, send }) {
  const keep = (id, rule, afterwards) => send("/rules", { id, rule }, afterwards);

  function form({ id, rule = {} }) {
    const line = (name) => el("input", { value: rule[name], maxlength: 200 });
    const option = (value) => el("option", { value, selected: value === rule.sort }, say(value));
    const fields = {
      words: el("textarea", { rows: 2, maxlength: 500 }, rule.words),
      sender: line("sender"),
      subject: line("subject"),
      sort: el("select", {}, SORTS.map(option)),
      move_to: line("move_to"),
    };
    const read = el("input", { type: "checkbox", checked: rule.mark_read });
    function onsubmit(event) {
      event.preventDefault();
      const given = Object.fromEntries(Object.entries(fields).map(([name, { value }]) => [name, value]));
      keep(id, { ...given, sort: given.sort || null, mark_read: read.checked });
    }
    const parts = [
      Object.entries(fields).map(([name, node]) => el("label", {}, say(name), node)),
      el("label", { class: "tick" }, read, say("mark_read")),
      el("p", { class: "hint" }, say("whoMatches")),
      el("footer", {}, el("button", { class: "button primary" }, say("save")), button("back", id, () => edit())),
    ];
    return row("rule", el("form", { onsubmit }, parts));
  }

  function shown({ id, rule, effect }) {
    const says = markdown(effect);
    const remove = button("remove", id, () => keep(id, null, { rule, title: rule.words || says.textContent }));
    const footer = el("footer", {}, button("change", id, () => edit(id)), remove);
    return row("rule", rule.words && el("h3", {}, rule.words), says, footer);
  }

  const undo = ended?.rule && button("undo", "rule", () => keep(null, ended.rule));
  return [
    el("h2", {}, say("rules")),
    el("p", { class: "hint" }, watching),
    undo && el("p", { class: "ended" }, el("s", {}, ended.title), undo),
    el("ul", {}, rules.map((one) => (one.id === editing ? form(one) : shown(one))), editing === NEW && form({})),
    editing !== NEW && button("addRule", "", () => edit(NEW)),
  ];
}
