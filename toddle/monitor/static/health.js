// Each process and stream.

import { $, html, table } from "./dom.js";
import { board, watch } from "./store.js";

const GRADES = { up: "good", stalled: "poor", gone: "bad", flowing: "good" };
const FLOWING_S = 2;
const HEADINGS = ["State", "Rate", "Age", "Drops", "Latency"];

const pill = (state) => html("span", { class: `pill ${GRADES[state] ?? ""}` }, state);

function age(seconds) {
  if (seconds == null) return "never";
  return seconds < 100 ? `${seconds.toFixed(1)} s` : `${Math.round(seconds / 60)} min`;
}

const figures = (row) => [
  `${row.rate_hz.toFixed(1)}/s`,
  age(row.age_s),
  row.dropped.toLocaleString(),
  `${(1000 * row.latency_s).toFixed(1)} ms`,
];

watch(
  ["health"],
  () => {
    const { processes, streams } = board.health;
    table(
      $("processes"),
      ["Process", ...HEADINGS, "Refused"],
      processes.map((row) => [
        row.connections > 1 ? `${row.name} ×${row.connections}` : row.name,
        pill(row.state),
        ...figures(row),
        row.refused.toLocaleString(),
      ]),
    );
    table(
      $("streams"),
      ["Stream", ...HEADINGS],
      streams.map((row) => [
        row.name,
        pill(row.age_s != null && row.age_s < FLOWING_S ? "flowing" : "quiet"),
        ...figures(row),
      ]),
    );
  },
  $("view-health"),
);
