// The teacher's buttons. Each key presses the button that shows it.

import { $, html, rebuild, toast } from "./dom.js";
import { line, request, send } from "./socket.js";
import { board, mayTeach, status, watch } from "./store.js";

const RENEW_MS = 400; // The monitor lets go of a key that is not renewed.
const KEYED_ACTIONS = 9;
const all = (selector) => document.querySelectorAll(selector);

let held = null;

/** `by` is the key or pointer whose release ends the hold. */
function hold(button, by) {
  if (held || button.matches(":disabled")) return;
  const press = () => send({ type: "hold", key: button.dataset.hold });
  held = { button, by, renewal: setInterval(press, RENEW_MS) };
  button.classList.add("held");
  press();
}

function letGo() {
  if (!held) return;
  clearInterval(held.renewal);
  held.button.classList.remove("held");
  held = null;
  send({ type: "hold", key: "" });
}

for (const button of all("[data-hold]")) {
  button.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    button.setPointerCapture(event.pointerId);
    hold(button, event.pointerId);
  });
  button.addEventListener(
    "keydown",
    (event) => [" ", "Enter"].includes(event.key) && !event.repeat && hold(button, event.code),
  );
  button.addEventListener("contextmenu", (event) => event.preventDefault());
}
for (const type of ["pointerup", "pointercancel"])
  addEventListener(type, (event) => held?.by === event.pointerId && letGo());
// While Command is down, macOS reports no other key's release.
addEventListener("keyup", (event) => (held?.by === event.code || event.key === "Meta") && letGo());
for (const type of ["blur", "pagehide"]) addEventListener(type, letGo);
document.addEventListener("visibilitychange", letGo);
line.addEventListener("lost", letGo);

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat || event.target.matches("input, select"))
    return;
  // On a keyboard without Latin letters, a key goes by its place.
  const key = (
    /^[a-z0-9]$/i.test(event.key) ? event.key : event.code.replace(/^(Key|Digit)/, "")
  ).toLowerCase();
  const name = event.shiftKey && isNaN(key) ? `shift+${key}` : key;
  const button = [...all("[data-key]")].find((each) => each.dataset.key === name);
  if (!button) return;
  event.preventDefault();
  if (button.dataset.hold) return hold(button, event.code);
  button.animate({ scale: [0.94, 1] }, 180);
  button.click();
});

function onClick(selector, orderOf) {
  for (const button of all(selector))
    button.addEventListener("click", () => request(orderOf(button.dataset)));
}

const isPressed = (name) => Boolean(board.now?.touch[name]);
onClick("[data-reward]", ({ reward }) => ({ type: "reward", value: Number(reward) }));
onClick("[data-press]", ({ press }) => ({ type: "press", name: press, value: isPressed(press) ? 0 : 1 }));
onClick("[data-switch]", (data) => ({ type: data.signal, on: !status()?.[data.switch] }));
onClick("#release", () => ({ type: "stop", on: false }));
addEventListener("emergency-stop", () => send({ type: "stop", on: true }));

$("new-action").addEventListener("submit", (event) => {
  event.preventDefault();
  const input = event.target.querySelector("input");
  if (input.value.trim()) request({ type: "impose", name: input.value.trim() });
  else toast("An action needs a name.", true);
  input.value = "";
  input.blur();
});

/** Those that the body announces, then any others that were taught. */
function knownActions() {
  const pairs = [status()?.actions, board.levels?.actions].flatMap((byEffector) =>
    Object.entries(byEffector ?? {}).flatMap(([effector, names]) => names.map((name) => [effector, name])),
  );
  return [...new Map(pairs.map((pair) => [JSON.stringify(pair), pair])).values()];
}

function actionButton([effector, name], index) {
  const key = index < KEYED_ACTIONS && String(index + 1);
  const click = () => request({ type: "impose", effector, name });
  return html(
    "button",
    { "data-key": key, title: `${effector}: ${name}`, click },
    html("span", {}, effector === "body" ? name : `${effector} ${name}`),
    key && html("kbd", {}, key),
  );
}

watch(["state", "controls", "online", "levels"], () => {
  $("teaching").disabled = !(mayTeach() && status());
  if ($("teaching").disabled) letGo();
  for (const button of all("[data-switch]"))
    button.setAttribute("aria-checked", Boolean(status()?.[button.dataset.switch]));
  if (status()) rebuild($("actions"), knownActions(), (actions) => actions.map(actionButton));
});

watch(["now"], () => {
  for (const button of all("[data-press]"))
    button.setAttribute("aria-pressed", isPressed(button.dataset.press));
});

watch(["controls"], () => {
  const groups = Object.entries(board.controls.props);
  $("room").hidden = !groups.length;
  rebuild($("props"), groups, () =>
    groups.map(([group, labels]) =>
      html(
        "div",
        { role: "group", "aria-label": group },
        html("h3", {}, group),
        ...labels.map((label) =>
          html("button", { class: "small", click: () => request({ type: "prop", group, label }) }, label),
        ),
      ),
    ),
  );
});
