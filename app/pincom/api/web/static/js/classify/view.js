// Choose a model and a file, and have the file scored once for every precision.

import { get, getBlob, modelPath } from "../api.js";
import { button, fill, h, link } from "../dom.js";
import { MATRIX_FORMATS } from "../format.js";
import { fetchResult, runJob } from "../jobs.js";
import { activity } from "../widgets/activity.js";
import { downloadOnly } from "./download.js";
import { modelPicker } from "./model-picker.js";
import { newData } from "./new-data.js";
import { resultsView } from "./results.js";
import { welcome } from "./welcome.js";

const DEMO = "demo";

export function classifyView() {
  const element = h("section.stack.classify");
  const [listing, scoring] = [activity(), activity(element)];
  const picker = modelPicker(classify);
  const data = newData(
    "Data to classify",
    `Drop a file or choose one: ${MATRIX_FORMATS}`,
    classify,
  );
  const demo = button("primary", "Try the demo’s held-out cells", loadDemo, { hidden: true });
  const inputs = h("div.inputs", picker.element, data.zone, picker.about, demo);
  const setup = h("div.card.setup", { hidden: true }, inputs, data.options);
  const noModel = h(
    "div.card.empty",
    { hidden: true },
    h("p", "There is no model yet. Train one from a matrix and its labels."),
    link("primary", "Train a model", "#/train"),
  );
  const results = h("div.stack");
  // The precision outlasts a change of model or file.
  const asked = { precision: 0.9, per_class: false };
  let demoCells = null;

  function classify() {
    fill(results);
    const [reference, fields] = [picker.reference(), data.fields()];
    const ready = Boolean(fields && reference);
    element.classList.toggle("has-file", ready);
    if (!ready) return scoring.stop();
    scoring.start(async (run) => {
      const job = await runJob(`${modelPath(reference)}/sweeps`, fields, run).catch((error) => {
        if (error.code === "too_many_to_explore")
          fill(results, downloadOnly({ reference, fields }));
        throw error;
      });
      const [model, result] = await Promise.all([
        get(modelPath(reference), run),
        fetchResult(job, run),
      ]);
      const sweep = JSON.parse(await result.text());
      run.signal.throwIfAborted();
      const truth = fields.matrix === demoCells ? demoCells : null;
      fill(results, resultsView({ sweep, model, reference, fields, truth }, asked, element));
      // The demo's button has gone, and with it the keyboard's place.
      if (truth) results.querySelector("[type=range]").focus({ preventScroll: true });
    });
  }

  function loadDemo() {
    scoring.start(async (run) => {
      run.report("Fetching the cells");
      demoCells = new File([await getBlob("v1/demo/cells", run)], "held_out_cells.csv");
      picker.choose(DEMO);
      data.setPlain(demoCells);
    });
  }

  function enter(wanted) {
    listing.start(async (run) => {
      const { models } = await get("v1/models", run);
      const before = picker.reference();
      picker.list(models);
      if (wanted) picker.choose(wanted);
      [setup.hidden, noModel.hidden] = [models.length === 0, models.length > 0];
      demo.hidden = !models.some((model) => model.name === DEMO);
      if (picker.reference() !== before) classify();
    });
    return element;
  }

  const { heading, steps } = welcome();
  fill(element, heading, listing.element, noModel, setup, scoring.element, results, steps);
  return { enter };
}
