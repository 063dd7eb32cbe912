// Builds elements. Strings only ever become text nodes, so no name can be taken for markup.

export const $ = (id) => document.getElementById(id);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value !== false && value != null) node.setAttribute(name, value);
  }
  node.append(...children.filter((child) => child !== false && child != null));
  return node;
}

export const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);
export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

const lastShown = new WeakMap();

/** Rebuilds a node only when its data has changed, so that a button is not replaced under a finger. */
export function rebuild(node, data, build) {
  const signature = JSON.stringify(data);
  if (lastShown.get(node) === signature) return;
  lastShown.set(node, signature);
  node.replaceChildren(...build(data));
}

export function table(node, headings, rows) {
  const row = (tag, cells) => html("tr", {}, ...cells.map((cell) => html(tag, {}, cell)));
  node.replaceChildren(
    html("thead", {}, row("th", headings)),
    html("tbody", {}, ...rows.map((cells) => row("td", cells))),
  );
}

/** A cleared context that is drawn on in CSS pixels, with its size. */
export function surface(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  const [across, down] = [width, height].map((side) => Math.round(side * devicePixelRatio));
  if (canvas.width !== across || canvas.height !== down)
    Object.assign(canvas, { width: across, height: down });
  const context = canvas.getContext("2d");
  context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  context.clearRect(0, 0, width, height);
  return { context, width, height };
}

export const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const percent = (share) => `${Math.round(100 * share)}%`;
export const nameOf = (card) => card.name || `Concept ${card.concept}`;

let toastTimer;

export function toast(text, bad = false) {
  Object.assign($("toast"), { textContent: sentence(text), hidden: false, className: bad ? "bad" : "" });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => ($("toast").hidden = true), 4500);
}

const player = new Audio();

export function play(url) {
  player.src = url;
  player
    .play()
    .catch((error) => error.name === "AbortError" || toast("That sound could not be played.", true));
}
