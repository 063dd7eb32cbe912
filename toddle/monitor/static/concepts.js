// A card for each concept. Questions are asked on the card itself: a dialog would block the emergency stop.

import { $, html, nameOf, play, setText, toast } from "./dom.js";
import { cropsOf } from "./pictures.js";
import { request, withToken } from "./socket.js";
import { board, mayTeach, watch } from "./store.js";

const PICTURES = 3;
const RETRY_MS = 2000;
const cards = new Map();
let source = null;
let merging = null;

// Pictures are fetched only for the cards that come near the screen.
const nearScreen = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries)
      cards.get(Number(target.dataset.concept))?.setNear(isIntersecting);
  },
  { rootMargin: "300px" },
);

const button = (text, click, kind = "") =>
  html("button", { class: `small ${kind}`, type: "button", click }, text);

class Card {
  #near = false;
  #picturedAt = null;

  constructor(concept) {
    this.concept = concept;
    this.pictures = html("div", { class: "pictures" });
    this.title = html("h3");
    this.met = html("small");
    this.foot = html("fieldset", { disabled: !mayTeach() });
    const hear = html("button", {
      class: "play",
      "aria-label": "Hear the word",
      click: () => play(withToken(`concepts/${concept}/word.wav`)),
    });
    const head = html("div", { class: "heading" }, html("div", {}, this.title, this.met), hear);
    this.node = html("article", { class: "card", "data-concept": concept }, this.pictures, head, this.foot);
    this.offerEdits();
    nearScreen.observe(this.node);
  }

  show(data) {
    this.data = data;
    setText(this.title, nameOf(data));
    this.title.title = nameOf(data);
    setText(this.met, data.met === 1 ? "Met once" : `Met ${data.met.toLocaleString()} times`);
    this.#fetchPictures();
  }

  setNear(near) {
    this.#near = near;
    this.#fetchPictures();
  }

  remove() {
    if (merging === this) chooseSurvivorFor(null);
    nearScreen.unobserve(this.node);
    this.node.remove();
    cards.delete(this.concept);
  }

  async #fetchPictures() {
    if (!this.#near || !this.node.isConnected || this.#picturedAt === this.data.met) return;
    this.#picturedAt = this.data.met;
    try {
      this.pictures.replaceChildren(...(await cropsOf(this.concept)).slice(0, PICTURES));
    } catch {
      this.#picturedAt = null;
      setTimeout(() => this.#fetchPictures(), RETRY_MS);
    }
  }

  offerEdits() {
    this.foot.replaceChildren(
      button("Rename", () => this.#askName()),
      button("Merge", () => chooseSurvivorFor(this)),
      button("Forget", () => this.#confirmForgetting()),
    );
  }

  offerMerge(other) {
    const merge = async () => {
      chooseSurvivorFor(null);
      if (await request({ type: "merge", concept: other.concept, into: this.concept }))
        toast("The two are now one.");
    };
    this.foot.replaceChildren(
      other === this
        ? this.#cancel(() => chooseSurvivorFor(null))
        : button("Merge into this", merge, "chief"),
    );
  }

  #cancel(click = () => this.offerEdits()) {
    return button("Cancel", click);
  }

  #askName() {
    const input = html("input", { maxlength: 200, value: this.data.name, "aria-label": "Name" });
    const submit = async (event) => {
      event.preventDefault();
      if (await request({ type: "rename", concept: this.concept, name: input.value.trim() }))
        this.offerEdits();
    };
    this.foot.replaceChildren(
      html("form", { submit }, input, html("button", { class: "small chief" }, "Save"), this.#cancel()),
    );
    input.select();
    input.focus();
  }

  #confirmForgetting() {
    const forget = () => request({ type: "forget", concept: this.concept });
    this.foot.replaceChildren(button("Forget for good", forget, "danger"), this.#cancel());
    this.foot.lastChild.focus();
  }
}

function chooseSurvivorFor(card) {
  merging = card;
  $("merging").hidden = !card;
  if (card)
    setText(
      $("merging").firstChild,
      `Choose the concept that ${nameOf(card.data)} is to join. This cannot be undone.`,
    );
  for (const each of cards.values()) card ? each.offerMerge(card) : each.offerEdits();
}

function filter() {
  const wanted = $("find").value.trim().toLowerCase();
  for (const card of cards.values()) card.node.hidden = !nameOf(card.data).toLowerCase().includes(wanted);
}

$("find").addEventListener("input", filter);
$("merging").lastChild.addEventListener("click", () => chooseSurvivorFor(null));

watch(["concepts"], () => setText($("concept-count"), String(board.concepts.cards.length)));

watch(
  ["concepts"],
  () => {
    const listed = new Set(board.concepts.cards.map(({ concept }) => concept));
    for (const card of cards.values())
      if (source !== board.concepts.source || !listed.has(card.concept)) card.remove();
    source = board.concepts.source;
    for (const data of [...board.concepts.cards].sort((one, other) => one.concept - other.concept)) {
      if (!cards.has(data.concept)) {
        cards.set(data.concept, new Card(data.concept));
        $("cards").prepend(cards.get(data.concept).node);
      }
      cards.get(data.concept).show(data);
    }
    filter();
  },
  $("view-concepts"),
);

watch(["controls", "online"], () => {
  for (const card of cards.values()) card.foot.disabled = !mayTeach();
});
