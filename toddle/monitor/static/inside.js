// The links from words and sights to concepts, the learning curve, and the associator's levels.

import { $, html, nameOf, percent, rebuild, setText, svg, table } from "./dom.js";
import { board, update, watch } from "./store.js";

const CONCEPTS_PER_PAGE = 8;
const LINKS_PER_SENSE = 4;
const CURVE_WINDOW = 10;
const view = $("view-inside");
let page = 0;

const strongest = (counts = {}) =>
  Object.entries(counts)
    .sort((one, other) => other[1] - one[1])
    .slice(0, LINKS_PER_SENSE);
const clipped = (text, most) =>
  [...text].length > most ? `${[...text].slice(0, most - 1).join("")}…` : text;

/** One sense's column of states, at `x`, with its lines to the concepts' edge at `edge`. */
function senseColumn(cards, sense, title, x, edge, rowY) {
  const links = cards.flatMap((card, row) =>
    strongest(card.links[sense]).map(([state, count]) => ({ state, count, row, met: card.met })),
  );
  const states = [...new Set(links.map(({ state }) => state))];
  const stateY = (state) => rowY(((states.indexOf(state) + 0.5) * cards.length) / states.length - 0.5);
  const middle = (x + edge) / 2;
  const outward = Math.sign(x - edge);
  return svg(
    "g",
    { class: sense },
    svg("text", { x, y: 14, class: "title" }, title),
    ...links.map(({ state, count, row, met }) =>
      svg(
        "path",
        {
          d: `M${x} ${stateY(state)}C${middle} ${stateY(state)} ${middle} ${rowY(row)} ${edge} ${rowY(row)}`,
          "stroke-width": 1 + 6 * Math.min(1, count / Math.max(1, met)),
        },
        svg("title", {}, `State ${state}: ${count} times`),
      ),
    ),
    ...states.flatMap((state) => [
      svg("circle", { cx: x, cy: stateY(state), r: 4.5 }),
      svg("text", { x: x + 24 * outward, y: stateY(state) + 4 }, state),
    ]),
  );
}

function drawLinks({ cards, active }) {
  const rowY = (row) => 52 + 54 * row;
  $("links").setAttribute("viewBox", `0 0 420 ${rowY(cards.length) - 20}`);
  const concept = (card, row) => {
    const further = Object.keys(card.links).filter(
      (sense) => !["hearing", "sight"].includes(sense) && strongest(card.links[sense]).length,
    );
    return svg(
      "g",
      { class: active.includes(card.concept) ? "concept active" : "concept" },
      svg("rect", { x: 150, y: rowY(row) - 15, width: 120, height: 30, rx: 15 }),
      svg("text", { x: 210, y: rowY(row) + 4.5 }, clipped(nameOf(card), 15)),
      further.length > 0 &&
        svg(
          "text",
          { x: 210, y: rowY(row) + 28, class: "further" },
          clipped(`and ${further.join(", ")}`, 26),
        ),
    );
  };
  return [
    senseColumn(cards, "hearing", "Word states", 48, 150, rowY),
    senseColumn(cards, "sight", "Sight states", 372, 270, rowY),
    svg("text", { x: 210, y: 14, class: "title" }, "Concepts"),
    ...cards.map(concept),
  ];
}

watch(
  ["concepts", "now", "page"],
  () => {
    const all = [...(board.concepts?.cards ?? [])].sort(
      (one, other) => other.met - one.met || one.concept - other.concept,
    );
    const pages = Math.max(1, Math.ceil(all.length / CONCEPTS_PER_PAGE));
    page = (page + pages) % pages;
    const first = page * CONCEPTS_PER_PAGE;
    const cards = all.slice(first, first + CONCEPTS_PER_PAGE);
    $("links-pages").hidden = pages === 1;
    setText($("links-range"), `${first + 1}–${first + cards.length} of ${all.length}`);
    rebuild($("links"), { cards, active: [board.now?.seen?.concept] }, drawLinks);
  },
  view,
);
$("links-back").addEventListener("click", () => update({ page: --page }));
$("links-on").addEventListener("click", () => update({ page: ++page }));

watch(
  ["curve"],
  () => {
    const { curve } = board;
    const [x, y] = [
      (lesson) => 40 + (372 * lesson) / Math.max(1, curve.length - 1),
      (share) => 164 - 152 * share,
    ];
    const line = (what, sense) => {
      const points = curve.map((_, lesson) => {
        const recent = curve.slice(Math.max(0, lesson + 1 - CURVE_WINDOW), lesson + 1);
        return `${x(lesson)},${y(recent.filter((each) => each[what]).length / recent.length)}`;
      });
      return svg("polyline", { class: sense, points: points.join(" ") });
    };
    setText(
      $("curve-note"),
      `Its guesses before each lesson was learned, over the last ${CURVE_WINDOW}. Starts when the monitor does.`,
    );
    $("curve").replaceChildren(
      ...[0, 0.5, 1].flatMap((share) => [
        svg("line", { x1: 40, x2: 412, y1: y(share), y2: y(share) }),
        svg("text", { x: 34, y: y(share) + 4 }, percent(share)),
      ]),
      svg(
        "text",
        { x: 412, y: 184 },
        `${curve.length.toLocaleString()} ${curve.length === 1 ? "lesson" : "lessons"}`,
      ),
      line("thing", "sight"),
      line("word", "hearing"),
    );
  },
  view,
);

watch(
  ["levels", "online"],
  () => {
    const levels = board.levels?.levels ?? [];
    $("levels").hidden = !levels.length;
    setText(
      $("levels-note"),
      levels.length
        ? "Level 0 acts on the present. Each higher level remembers more of what came before."
        : "No action has been taught. Say a word, then make the robot act.",
    );
    table(
      $("levels"),
      ["Effector", "Stage", "Level", "States"],
      levels.map(({ effector, level, mature, states }) => [
        effector,
        html("span", { class: mature ? "pill good" : "pill" }, mature ? "acts" : "maturing"),
        level,
        states.toLocaleString(),
      ]),
    );
  },
  view,
);
