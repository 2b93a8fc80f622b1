// The teams and agents of a graph, drawn as a tree that lights up along each handoff.

import { el, svg } from "./dom.js";
import { named, say } from "./words.js";

const ENGINE = /^(intake|plan|schedule|answer|approval|summarise|leave|model|tools|__\w+__)$|\./;
const HUES = [168, 80, 250, 320, 125, 210, 50, 285];

/** Members are the path segments of x-ray's node ids. */
export function organisationOf(name, { nodes }) {
  const ids = new Set(nodes.map(({ id }) => String(id)));
  const root = { name, members: [], peers: !ids.has("plan") };
  for (const id of ids) {
    const scope = id.split(":");
    const last = scope.pop();
    // A graph that x-ray cannot open is a plain node beside its team's `plan`.
    const path = ids.has([...scope, "plan"].join(":")) ? [...scope, last] : scope;
    let team = root;
    for (const segment of path) {
      if (ENGINE.test(segment)) break;
      if (team !== root && segment === team.name) continue; // A lone agent in a swarm is a team of one.
      let member = team.members.find((other) => other.name === segment);
      if (!member) {
        if (everyone(root).slice(1).some((other) => other.name === segment)) break; // Shared: drawn once.
        member = { name: segment, members: [], hue: team.hue ?? HUES[team.members.length % HUES.length] };
        team.members.push(member);
      }
      team = member;
    }
  }
  return root;
}

const everyone = (team) => [team, ...team.members.flatMap(everyone)];
const rows = (team) => team.members.reduce((sum, member) => sum + rows(member), 0) || 1;
const levels = (team) => 1 + Math.max(0, ...team.members.map(levels));

export const hueOf = (root, name) => (root && everyone(root).find((member) => member.name === name)?.hue) ?? HUES[0];

/** `chosen` is the step that the user has picked in the timeline, if any. */
export function organisation(root, steps, running, chosen) {
  const holds = (member, step) => everyone(member).some(({ name }) => name === step.member);
  const working = (step) => step.status === "working";

  function stateOf(member) {
    const own = steps.filter((step) => holds(member, step));
    if (member === root ? running : own.some(working)) return "working";
    const status = own.at(-1)?.status;
    if (!status) return "idle";
    if (status === "stopped") return status;
    return !member.members.length && (status === "failed" || status === "broken") ? "failed" : "done";
  }

  const marks = (member) => ({
    "data-state": stateOf(member),
    "data-chosen": Boolean(chosen) && holds(member, chosen),
    "--hue": member.hue,
  });

  function links(team) {
    const height = rows(team);
    let above = 0;
    const paths = team.members.map((member) => {
      const to = above + rows(member) / 2;
      above += rows(member);
      return svg("path", {
        class: "tinted",
        d: `M0 ${height / 2}C.6 ${height / 2} .4 ${to} 1 ${to}`,
        ...marks(member),
      });
    });
    return svg("svg", { viewBox: `0 0 1 ${height}`, preserveAspectRatio: "none", "aria-hidden": "true" }, paths);
  }

  function branch(member) {
    const state = stateOf(member);
    const name = named(member.name);
    const label = el(
      "span",
      { class: "member tinted", "data-member": member.name, title: name, ...marks(member) },
      el("span", {}, name),
      state !== "idle" && el("span", { class: "unseen" }, `, ${say(state)}`),
    );
    if (!member.members.length) return el("li", {}, label);
    const peers = member.peers && say("peers");
    const members = el("ul", { "aria-label": peers }, member.members.map(branch));
    return el("li", { class: peers && "peers", "--rows": rows(member) }, label, links(member), members);
  }

  return el("ul", { class: "tree", "--levels": levels(root) }, branch(root));
}
