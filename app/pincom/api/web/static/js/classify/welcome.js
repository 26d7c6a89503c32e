// What a first visitor reads, until they have chosen a file.

import { h } from "../dom.js";

const STEPS = [
  [
    "Train",
    "Give pincom an expression matrix and the classes that you know: cell types, tumour subtypes or gene functions.",
  ],
  [
    "Classify",
    "Drop in new data. Several classifiers score each row, and genes are matched to the model by name.",
  ],
  [
    "Choose a precision",
    "Say how often a call must be right. pincom accepts as many as it can, and tells you why it withheld the rest.",
  ],
];

export function welcome() {
  const heading = h(
    "header.welcome",
    h(
      "div",
      h("h1", "Classify at the precision you ask for"),
      h(
        "p",
        "Cell types, tumour subtypes and gene functions from expression data, with the number of errors to expect.",
      ),
    ),
    h("img", { src: "static/clusters.svg", alt: "" }),
  );
  const steps = h(
    "ol.welcome.steps",
    STEPS.map(([title, text]) => h("li", h("h2", title), h("p", text))),
  );
  return { heading, steps };
}
