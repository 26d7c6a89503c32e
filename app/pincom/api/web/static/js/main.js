// Connect to the server, then show the view that the address names.

import { forgetKey, hasKey } from "./api.js";
import { classifyView } from "./classify/view.js";
import { fill, h } from "./dom.js";
import { modelListView } from "./models/list.js";
import { modelView } from "./models/model.js";
import { reportView } from "./models/report.js";
import { connect } from "./session.js";
import { account, signInView } from "./sign-in.js";
import { trainView } from "./train/view.js";
import { notice } from "./widgets/notice.js";

const main = document.querySelector("main");

function start() {
  if (hasKey()) fill(document.querySelector("#account"), account());
  // These two keep their files and results while another view is shown.
  const classify = classifyView();
  const train = trainView();
  const views = new Map([
    ["classify", classify.enter],
    ["train", train.enter],
    ["models", (name) => (name ? modelView(name) : modelListView())],
    ["report", reportView],
  ]);

  function route() {
    const [, named, subject] = location.hash.split("/");
    const section = views.has(named) ? named : "classify";
    fill(main, views.get(section)(subject));
    const tab = `#/${section === "report" ? "models" : section}`;
    for (const link of document.querySelectorAll("nav a")) {
      link.ariaCurrent = link.hash === tab ? "page" : null;
    }
    document.title = `${main.querySelector("h1").textContent} · pincom`;
  }

  addEventListener("hashchange", () => {
    route();
    // Keyboards and screen readers continue from the top of the new view.
    Object.assign(main.querySelector("h1"), { tabIndex: -1 }).focus();
    scrollTo(0, 0);
  });
  route();
}

// A file dropped beside a drop zone would otherwise replace the page.
for (const type of ["dragover", "drop"]) addEventListener(type, (event) => event.preventDefault());

connect().then(start, (error) => {
  if (error.status !== 401) {
    fill(main, h("h1", "pincom"), notice("error", error.message));
    return;
  }
  forgetKey();
  fill(main, signInView(start)).querySelector("input").focus();
});
