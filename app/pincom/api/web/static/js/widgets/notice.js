// The server's messages. Where one names a command-line flag, it points to the field instead.

import { button, h } from "../dom.js";

const FLAG = /(--[a-z]+(?:-[a-z]+)*)/;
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

function pointer(flag, scope) {
  const name = flag.replace(/^--(no-)?/, "").replaceAll("-", "_");
  const field = scope?.querySelector(`[name="${name}"]`);
  if (!field) return null;
  const label = field.closest("label").querySelector("span").textContent;
  return button("pointer", `“${label}${DIRECTIONS.get(flag) ?? ""}”`, () => {
    field.closest("details")?.setAttribute("open", "");
    field.focus();
  });
}
