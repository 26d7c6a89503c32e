// Small ways to show numbers: tables, tiles, bars and the colour of a class.

import { h } from "../dom.js";

const COLOURS = [
  "#3b75af",
  "#e8833a",
  "#3f9b5b",
  "#c9484b",
  "#8a68b8",
  "#8c6152",
  "#d56fb3",
  "#a3a62c",
  "#2aa9bd",
  "#e0b02f",
  "#5560c9",
  "#6f7f8c",
];

/** A heading that starts with # is that of a column of numbers. */
export function table(label, headings, rows) {
  const kinds = headings.map((heading) => (heading.startsWith("#") ? ".number" : ""));
  const head = headings.map((text, at) =>
    text ? h(`th${kinds[at]}`, { scope: "col" }, text.replace(/^#/, "")) : h("td"),
  );
  const body = rows.map((cells) =>
    h(
      "tr",
      cells.map((cell, at) => h(`td${kinds[at]}`, cell)),
    ),
  );
  return h(
    "div.scrolls",
    h("table", { "aria-label": label }, h("thead", h("tr", head)), h("tbody", body)),
  );
}

export function tile(label, value, ...remarks) {
  return h(
    "div.tile",
    { role: "group", "aria-label": label },
    h("span", label),
    h("strong", value),
    remarks.map((remark) => remark && h("small", remark)),
  );
}

export function bar(share, colour) {
  return h("span.bar", h("span", { style: { width: `${share * 100}%`, background: colour } }));
}

/** A function from a class to its colour. */
export function palette(classes) {
  // Further hues are a golden angle apart, and lighter than the first ones.
  const colours = new Map(
    classes.map((name, at) => [name, COLOURS[at] ?? `oklch(0.78 0.12 ${at * 137.5})`]),
  );
  return (name) => colours.get(name);
}

export function classLabel(name, colourOf) {
  if (name === null) return h("span.hint", "no class");
  const dot = h("i", { style: { background: colourOf(name) } });
  return h("span.class-label", { title: name }, dot, name);
}

/** Terms and their meanings, under a table that uses them. */
export const legend = (entries) =>
  h(
    "ul.legend",
    entries.map(([term, meaning]) => h("li", h("b", term), ` ${meaning}`)),
  );

export const badge = (kind, text) => h(`span.badge.${kind}`, text);
