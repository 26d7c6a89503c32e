// Name the model, train it, and say what came of it.

import { get, modelPath } from "../api.js";
import { fill, h, link } from "../dom.js";
import { METHOD } from "../fields.js";
import { follow, submit } from "../jobs.js";
import { headlineTiles } from "../models/headlines.js";
import { activity } from "../widgets/activity.js";
import { notes, notice } from "../widgets/notice.js";
import { folded, optionsGrid } from "../widgets/options.js";

// Training goes on without the page, which picks the job up again after a reload.
const RUNNING = "pincom-training";

const NOT_READY = "Training can start once the step above shows the classes.";
const READY = "A name already in use makes a new version, which waits until you promote it.";

export function runStep(scope) {
  const training = activity(scope);
  const method = optionsGrid(METHOD);
  const name = h("input", {
    required: true,
    pattern: "[A-Za-z0-9][A-Za-z0-9._\\-]{0,63}",
    title: "Letters, digits, dots, dashes and underscores, with no spaces",
    placeholder: "such as blood-cells",
  });
  const start = h("button.primary", { disabled: true }, "Train");
  const advice = h("p.hint", NOT_READY);
  const outcome = h("div.stack");
  let [fields, busy] = [null, false];

  function enable() {
    start.disabled = busy || fields === null;
    advice.textContent = busy || fields ? READY : NOT_READY;
  }

  function watch(findJob) {
    training.start(async (run) => {
      fill(outcome);
      busy = true;
      enable();
      try {
        const id = await findJob(run);
        sessionStorage.setItem(RUNNING, id);
        const job = await follow(id, run);
        const model = await get(modelPath(`${job.model}@${job.version}`), run);
        fill(outcome, trained(job, model, scope));
        outcome.querySelector("a").focus();
        outcome.scrollIntoView({ block: "nearest" });
      } finally {
        sessionStorage.removeItem(RUNNING);
        busy = false;
        enable();
      }
    });
  }

  function onsubmit(event) {
    event.preventDefault();
    const path = `${modelPath(name.value)}/trainings`;
    watch(async (run) => (await submit(path, { ...fields, ...method.values() }, run)).id);
    training.element.scrollIntoView({ block: "nearest" });
  }

  const running = sessionStorage.getItem(RUNNING);
  if (running) watch(() => running);
  const element = h(
    "section.card.stack",
    h("h2.step", "Name it and train"),
    h("form.inline.bottom", { onsubmit }, h("label.field", h("span", "Model name"), name), start),
    advice,
    folded("Method options", method.element),
    training.element,
    outcome,
  );
  return {
    element,
    setName: (text) => (name.value = text),
    offer(ready) {
      fields = ready;
      fill(outcome);
      enable();
    },
  };
}

function trained({ model: name, version, active, warnings }, model, scope) {
  const standing = active
    ? "is now active"
    : `waits to be promoted; version ${model.active_version} stays active`;
  return [
    notice("success", `Version ${version} of ${name} is trained, and ${standing}.`),
    headlineTiles(model),
    h(
      "div.inline",
      link("primary", "Read the report", `#/report/${name}@${version}`),
      link("secondary", "Classify new data", `#/classify/${name}@${version}`),
      !active && link("secondary", "Compare and promote", `#/models/${name}`),
    ),
    notes(warnings, scope),
  ];
}
