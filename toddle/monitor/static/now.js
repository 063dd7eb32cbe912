// What the robot perceives and does at this moment, and its latest lessons.

import { $, colour, html, percent, play, rebuild, sentence, setText, surface, toast } from "./dom.js";
import { crop, cropsOf } from "./pictures.js";
import { request, withToken } from "./socket.js";
import { board, mayTeach, status, watch } from "./store.js";

const QUIET_DB = -75;
const BAR_PX = 4;
const view = $("view-now");

/** The thing that the robot has in mind, from its own memory. */
function showLikeness(figure, concept) {
  const card = board.concepts?.cards.find((each) => each.concept === concept);
  const wanted = card ? `${board.concepts.source} ${concept} ${card.met}` : "";
  if (figure.dataset.shows === wanted) return;
  figure.dataset.shows = wanted;
  figure.replaceChildren();
  const show = (crops) => figure.dataset.shows === wanted && figure.replaceChildren(...crops.slice(0, 1));
  if (card) cropsOf(concept).then(show, () => {});
}

function showVerdict(id, text, remark, known, concept) {
  showLikeness($(id).querySelector("figure"), concept);
  setText($(id).querySelector("p"), sentence(text));
  setText($(id).querySelector("small"), remark);
  $(id).classList.toggle("known", known);
}

function showThought(id, thought, otherwise) {
  const known = thought?.concept != null;
  showVerdict(
    id,
    thought?.text ?? otherwise,
    known ? `${percent(thought.belief)} sure` : "",
    known,
    thought?.concept,
  );
}

function showAttention({ box, seen }) {
  $("attention").hidden = !box;
  if (!box) return;
  const [left, top, right, bottom] = box;
  $("attention").style.inset = [top, 1 - right, 1 - bottom, left].map((share) => `${100 * share}%`).join(" ");
  $("attention").classList.toggle("known", seen?.concept != null);
  $("attention").classList.toggle("high", top < 0.12); // No room above it for the label.
  setText($("attention-label"), seen?.concept == null ? "unknown" : seen.text);
}

function showDirection(degrees) {
  $("needle").style.visibility = degrees == null ? "hidden" : "";
  $("needle").style.rotate = `${-degrees || 0}deg`;
  const side =
    Math.abs(degrees) < 5 ? "Ahead" : `${Math.round(Math.abs(degrees))}° ${degrees > 0 ? "left" : "right"}`;
  setText($("direction"), degrees == null ? "Not known" : side);
}

watch(
  ["now", "concepts"],
  () => {
    const { now } = board;
    if (!now) return;
    showThought("seen", now.seen, "no picture yet");
    showThought("heard", now.heard, "nothing yet");
    showThought("sensed", now.sensed, "");
    $("sensed").hidden = now.sensed?.concept == null;
    showAttention(now);
    showDirection(now.direction_deg);
    rebuild(
      $("touch"),
      Object.entries(now.touch).filter(([, value]) => value),
      (felt) =>
        felt.length
          ? felt.map(([name, value]) =>
              html("span", { class: "pill good" }, value === 1 ? name : `${name} ${value.toFixed(2)}`),
            )
          : [html("small", {}, "Nothing")],
    );
  },
  view,
);

watch(
  ["state", "online"],
  () => {
    const { key, speaking } = status() ?? {};
    const activity =
      { teach: "Teaching: say the word", ask: "Asking: nothing is learned" }[key] ?? (speaking && "Speaking");
    Object.assign($("activity"), { hidden: !activity, textContent: activity, className: key ?? "" });
  },
  view,
);

watch(
  ["trace"],
  () => {
    const { context, width, height } = surface($("sound"));
    const [speech, noise] = [colour("hearing"), colour("faint")];
    let spoken = { age: 0, ticks: -1 };
    board.trace
      .slice(-Math.floor(width / BAR_PX))
      .reverse()
      .forEach((column, age) => {
        if (column.utterance)
          spoken = { age: age + column.utterance.ticks_ago, ticks: column.utterance.ticks };
        const bar = Math.max(2, height * Math.min(1, 1 - column.level_db / QUIET_DB));
        context.fillStyle = age >= spoken.age && age <= spoken.age + spoken.ticks ? speech : noise;
        context.fillRect(width - (age + 1) * BAR_PX, (height - bar) / 2, BAR_PX - 1.5, bar);
      });
    const level = board.trace.at(-1)?.level_db ?? -100;
    setText($("level"), level > -100 ? `${level} dB`.replace("-", "−") : "Silent");
  },
  view,
);

watch(
  ["events", "concepts"],
  () => {
    const deed = board.events.findLast(({ event }) => event === "action");
    showVerdict(
      "deed",
      deed?.text ?? "nothing yet",
      sentence(deed?.why ?? ""),
      deed?.outcome === "done",
      deed?.concept,
    );
    $("events").replaceChildren(
      ...[...board.events]
        .reverse()
        .map(({ event, time, text, why }) =>
          html(
            "li",
            { class: event },
            html("time", {}, new Date(1000 * time).toTimeString().slice(0, 8)),
            html("span", {}, text, why ? html("small", {}, ` · ${why}`) : null),
          ),
        ),
    );
  },
  view,
);

watch(
  ["concepts", "lessons", "levels"],
  () => {
    const taught =
      board.lessons?.some(({ learned, fate }) => learned && !fate) ||
      board.levels?.levels.some(({ states }) => states);
    $("newborn").hidden = board.concepts?.cards.length !== 0 || Boolean(taught);
  },
  view,
);

const lessonTiles = new Map();

function lessonTile({ number, text, learned, has_crop, has_clip, fate }) {
  return [
    has_crop ? crop(withToken(`lessons/${number}/crop.jpg`), "The picture that it took") : html("i"),
    html("p", { class: fate ? "gone" : !learned && "missed" }, fate ? sentence(fate) : text),
    has_clip &&
      html("button", {
        class: "play",
        "aria-label": "Hear the sound that it took",
        click: () => play(withToken(`lessons/${number}/clip.wav`)),
      }),
  ].filter(Boolean);
}

watch(
  ["lessons"],
  () => {
    const tiles = board.lessons.map((lesson) => {
      const tile = lessonTiles.get(lesson.number) ?? html("li");
      rebuild(tile, lesson, lessonTile);
      return [lesson.number, tile];
    });
    lessonTiles.clear();
    for (const [number, tile] of tiles) lessonTiles.set(number, tile);
    $("lessons").replaceChildren(...lessonTiles.values());
  },
  view,
);

const undoable = () => board.lessons?.find(({ episode }) => episode != null);
watch(["lessons", "controls", "online"], () => ($("undo").disabled = !(mayTeach() && undoable())));
$("undo").addEventListener("click", async () => {
  if (await request({ type: "undo", episode: undoable().episode })) toast("The lesson is undone.");
});
