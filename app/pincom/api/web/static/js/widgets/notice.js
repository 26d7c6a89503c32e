// The server's messages. Where one names a command-line flag, it points to the field instead.

import { button, h } from "../dom.js";
import * as fields from "../fields.js";

const FIELDS = new Map(
  Object.values(fields)
    .flat()
    .map((field) => [field.name, field]),
);
// With the next word, which may be the flag's value.
const FLAG = /(--[a-z]+(?:-[a-z]+)*(?: [a-z][\w-]*)?)/;
const DIRECTIONS = new Map([
  ["--transpose", " columns"],
  ["--no-transpose", " rows"],
]);
const JARGON = [
  [/\bper_class\b/g, "“Within every class”"],
  [/\bestimated_precision\b/g, "the estimated precision"],
  [/ \(`\w+`\)/g, ""],
  [/`([^`]+)`/g, "“$1”"],
];

/** `kind` is error, warning or success. `scope` is the element that holds the fields. */
export function notice(kind, text, scope) {
  const role = kind === "error" ? "alert" : null;
  return h(`div.notice.${kind}`, { role }, h("p", worded(text, scope)));
}

export function notes(texts, scope) {
  return (
    texts.length > 0 &&
    h(
      "ul.notes",
      texts.map((text) => h("li", worded(text, scope))),
    )
  );
}

function worded(text, scope) {
  const plain = JARGON.reduce((so, [jargon, words]) => so.replace(jargon, words), text);
  return plain.split(FLAG).map((part, at) => (at % 2 && pointer(part, scope)) || part);
}

function pointer(words, scope) {
  const [flag, next] = words.split(" ");
  const field = FIELDS.get(flag.replace(/^--(no-)?/, "").replaceAll("-", "_"));
  if (!field) return null;
  const [, choice] = field.choices?.find(([value]) => value === next) ?? [];
  const label = `“${field.label}${choice ? `: ${choice}` : (DIRECTIONS.get(flag) ?? "")}”`;
  const control = scope?.querySelector(`[name="${field.name}"]`);
  const toControl = () => {
    control.closest("details")?.setAttribute("open", "");
    control.focus();
  };
  return [control ? button("pointer", label, toControl) : label, next && !choice && ` ${next}`];
}
