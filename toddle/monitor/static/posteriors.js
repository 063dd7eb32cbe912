// Each HMM's posterior over time: a row for each state that has lately been likely.

import { $, colour, html, nameOf, sentence, setText, surface } from "./dom.js";
import { board, TRACE_TICKS, watch } from "./store.js";

const MOST_ROWS = 8;
const FEWEST_ROWS = 3;
const ROW_PX = 18;
const LABEL_PX = 124;
const HEARD_TICKS = 6; // How wide a thought about a word is drawn.
const TITLES = new Map([
  ["hearing", "Words"],
  ["sight", "Sights"],
  ["", "Concepts"],
]);

const strips = new Map();
let labels = new Map();

watch(
  ["concepts"],
  () => {
    labels = new Map([["", new Map()]]);
    for (const card of board.concepts.cards) {
      labels.get("").set(String(card.concept), { text: nameOf(card) });
      for (const [sense, counts] of Object.entries(card.links)) {
        if (!labels.has(sense)) labels.set(sense, new Map());
        for (const [state, count] of Object.entries(counts)) {
          if (count > (labels.get(sense).get(state)?.count ?? 0))
            labels.get(sense).set(state, { count, text: `${state} · ${nameOf(card)}` });
        }
      }
    }
  },
  $("view-inside"),
);

/** For each model, the cells to paint. The concept model goes by the empty name, which no sense has. */
function cellsByModel() {
  const models = new Map([
    ["hearing", []],
    ["sight", []],
  ]);
  const add = (model, posterior, end, ticks, tint) => {
    if (!models.has(model)) models.set(model, []);
    for (const [state, share] of Object.entries(posterior ?? {}))
      models.get(model).push({ state, share, end, ticks, tint });
  };
  const columns = board.trace.map((column, index) => [column, TRACE_TICKS - board.trace.length + index + 1]);
  for (const [{ senses, utterance }, end] of columns) {
    for (const [sense, posterior] of Object.entries(senses))
      add(sense, posterior, end, 1, sense === "sight" ? "sight" : "other");
    if (utterance) add("hearing", utterance.states, end - utterance.ticks_ago, utterance.ticks, "hearing");
  }
  add("", {});
  for (const [cause, ticks, tint] of [
    ["sensed", 1, "other"],
    ["seen", 1, "sight"],
    ["heard", HEARD_TICKS, "hearing"],
  ]) {
    for (const [column, end] of columns) add("", column[cause], end, ticks, tint);
  }
  return models;
}

function likeliestStates(cells) {
  const mass = new Map();
  for (const { state, share, ticks } of cells) mass.set(state, (mass.get(state) ?? 0) + share * ticks);
  // Whatever is likely at this moment keeps its row, however briefly it has been.
  for (const { state, share, end } of cells)
    if (share > 0.5 && end > TRACE_TICKS - 20) mass.set(state, TRACE_TICKS);
  return [...mass.keys()]
    .sort((one, other) => mass.get(other) - mass.get(one))
    .slice(0, MOST_ROWS)
    .sort((one, other) => one - other);
}

function stripFor(model) {
  if (!strips.has(model)) {
    const title = TITLES.get(model) ?? sentence(model);
    const [canvas, count] = [
      html("canvas", { role: "img", "aria-label": `${title} over time` }),
      html("small"),
    ];
    strips.set(model, {
      canvas,
      count,
      node: html("div", { class: model ? "" : "last" }, html("h3", {}, title, count), canvas),
    });
    $("posteriors").append(strips.get(model).node);
  }
  return strips.get(model);
}

function paint(model, cells, palette) {
  const { canvas, count } = stripFor(model);
  const states = likeliestStates(cells);
  const known = labels.get(model)?.size ?? 0;
  setText(count, ` ${known.toLocaleString()} ${known === 1 ? "state" : "states"}${model ? " linked" : ""}`);
  canvas.style.height = `${ROW_PX * Math.max(FEWEST_ROWS, states.length)}px`;
  const { context, width, height } = surface(canvas);
  const edge = (tick) => Math.round(LABEL_PX + (Math.max(0, tick) * (width - LABEL_PX)) / TRACE_TICKS);
  Object.assign(context, { font: `12px ${palette.font}`, textBaseline: "middle", fillStyle: palette.soft });
  states.forEach((state, row) =>
    context.fillText(labels.get(model)?.get(state)?.text ?? state, 0, (row + 0.5) * ROW_PX),
  );
  context.clearRect(LABEL_PX - 6, 0, width, height);
  context.fillStyle = palette.well;
  for (let top = 0; top < height; top += ROW_PX) context.fillRect(LABEL_PX, top + 1, width, ROW_PX - 2);
  for (const { state, share, end, ticks, tint } of cells) {
    const row = states.indexOf(state);
    if (row < 0) continue;
    Object.assign(context, { globalAlpha: share, fillStyle: palette[tint] });
    context.fillRect(edge(end - ticks), row * ROW_PX + 1, edge(end) - edge(end - ticks), ROW_PX - 2);
  }
  context.globalAlpha = 1;
}

watch(
  ["trace"],
  () => {
    const palette = Object.fromEntries(
      ["font", "soft", "well", "hearing", "sight", "other"].map((name) => [name, colour(name)]),
    );
    for (const [model, cells] of cellsByModel()) paint(model, cells, palette);
  },
  $("view-inside"),
);
