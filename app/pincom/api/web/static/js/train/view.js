// Training in three steps: the files, what was understood of them, and the run.

import { fill, h } from "../dom.js";
import { LABELS } from "../fields.js";
import { MATRIX_FORMATS } from "../format.js";
import { may, needsScope } from "../session.js";
import { dropzone } from "../widgets/dropzone.js";
import { notice } from "../widgets/notice.js";
import { inspectionStep } from "./inspection.js";
import { runStep } from "./run.js";

export function trainView() {
  const heading = h(
    "header",
    h("h1", "Train a model"),
    h("p.hint", "From an expression matrix and the classes that you already know."),
  );
  const element = h("section.stack.train", heading);
  if (!may("train")) {
    element.append(notice("warning", needsScope("Training", "train")));
    return { enter: () => element };
  }

  const matrix = dropzone({
    label: "Expression matrix",
    hint: MATRIX_FORMATS,
    onChange: () => filesChanged(true),
  });
  const labels = dropzone({
    ...LABELS,
    hint: "A sample sheet, CLS, GMT or GAF. Not needed if the matrix has a column of classes",
    onChange: () => filesChanged(false),
  });
  const run = runStep(element);
  const inspection = inspectionStep(element, run.offer);

  function filesChanged(newMatrix) {
    inspection.inspect({ matrix: matrix.file, labels: labels.file }, newMatrix);
  }

  const files = h(
    "section.card.stack",
    h("h2.step", "Add your files"),
    h("div.pair", matrix.element, labels.element),
  );
  fill(element, heading, files, inspection.element, run.element);
  return {
    enter(name) {
      if (name) run.setName(name);
      return element;
    },
  };
}
