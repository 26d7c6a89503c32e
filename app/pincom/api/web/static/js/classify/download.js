// Download the calls. The server writes the file, so it is the one that the command line gives.

import { modelPath } from "../api.js";
import { button, h, save } from "../dom.js";
import { PRECISION } from "../fields.js";
import { fetchResult, runJob } from "../jobs.js";
import { activity } from "../widgets/activity.js";
import { offer, optionsGrid } from "../widgets/options.js";

const FORMATS = [
  ["csv", "CSV"],
  ["xlsx", "Excel"],
  ["tsv", "TSV"],
  ["parquet", "Parquet"],
];

/** For a file that is too long for the slider and the table. */
export function downloadOnly(batch) {
  const choice = optionsGrid([
    PRECISION,
    { name: "per_class", label: "Within every class", type: "checkbox" },
  ]);
  const { controls, element } = downloadControl(batch, choice.values);
  return h("div.card.stack", choice.element, controls, element);
}

/** `asked()` gives the precision and the mode. */
export function downloadControl({ reference, fields }, asked) {
  const writing = activity();
  const annotated = fields.matrix.name.endsWith(".h5ad") ? [["h5ad", "h5ad"]] : [];
  const format = offer(h("select", { "aria-label": "Format" }), [...FORMATS, ...annotated]);
  const acceptedOnly = h("input", { type: "checkbox" });

  function download() {
    const options = { ...asked(), format: format.value, accepted_only: acceptedOnly.checked };
    const stem = fields.matrix.name.replace(/\.\w+(\.gz)?$/, "");
    writing.start(async (run) => {
      const job = await runJob(`${modelPath(reference)}/batches`, { ...fields, ...options }, run);
      const mode = options.per_class ? "-per-class" : "";
      const name = `${stem}-calls-${Math.round(options.precision * 100)}${mode}.${options.format}`;
      save(await fetchResult(job, run), name);
    });
  }

  const controls = h(
    "div.inline",
    h("label.check", h("span", "Download accepted only"), acceptedOnly),
    format,
    button("primary", "Download", download),
  );
  return { controls, element: writing.element };
}
