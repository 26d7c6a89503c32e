// Build elements. Strings always become text nodes, so an id or a label is never read as markup.

/** `h("p.hint", {title: "..."}, "text", child)`. Children that are null or false are left out. */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElement(tag), classes, rest);
}

export function svg(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, rest);
}

/** Replace an element's children, by the same rules. */
export function fill(element, ...children) {
  const shown = children.flat(Infinity).filter((child) => child != null && child !== false);
  element.replaceChildren(...shown);
  return element;
}

export function button(kind, label, onclick, attributes = {}) {
  return h(`button.${kind}`, { type: "button", onclick, ...attributes }, label);
}

export function link(kind, label, href) {
  return h(`a.${kind}`, { href }, label);
}

/** Show a modal dialog, which leaves the document when it closes. */
export function openDialog(kind, label, ...content) {
  const attributes = { "aria-label": label, closedby: "any", onclose: () => dialog.remove() };
  const dialog = h(`dialog.${kind}`, attributes, content);
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/** Hand a blob to the browser as a download. */
export function save(blob, name) {
  const href = URL.createObjectURL(blob);
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function build(element, classes, rest) {
  if (classes.length) element.classList.add(...classes);
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    // The content policy forbids the style attribute, and allows the style object.
    else if (name === "style") Object.assign(element.style, value);
    else if (value != null && value !== false)
      element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, rest);
}
