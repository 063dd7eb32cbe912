// The frame of the page: which view is on show, and the state of the link.

import "./camera.js";
import "./concepts.js";
import "./health.js";
import "./inside.js";
import "./now.js";
import "./posteriors.js";
import "./teach.js";
import { $, html, rebuild, setText } from "./dom.js";
import { connect } from "./socket.js";
import { board, status, update, watch } from "./store.js";

const OFFLINE = "The monitor does not answer. If it was started again, open the new address that it printed.";

function showView() {
  const links = [...document.querySelectorAll("nav a")];
  const chosen = links.find((link) => link.hash === location.hash) ?? links[0];
  for (const link of links) {
    link.setAttribute("aria-current", link === chosen);
    $(`view-${link.hash.slice(1)}`).hidden = link !== chosen;
  }
  document.body.dataset.view = chosen.hash.slice(1);
  scrollTo(0, 0);
  update({});
}

function linkState() {
  const { state } = board;
  if (!board.online) return ["bad", "Offline"];
  if (!state) return ["", "Connecting"];
  if (!state.hub_up) return ["bad", "No hub"];
  if (!state.status) return ["bad", "No robot"];
  if (state.absent_workers.length) return ["poor", "Worker gone"];
  return state.trouble.length ? ["poor", "Device fault"] : ["good", "Live"];
}

const withCode = (text) => text.split("`").map((part, index) => (index % 2 ? html("code", {}, part) : part));

watch(["online", "state", "controls"], () => {
  const [grade, text] = linkState();
  $("link").className = `pill ${grade}`;
  setText($("link"), text);
  document.title = board.state ? `${board.state.robot} · Toddle` : "Toddle";
  const trouble = board.online ? (board.state?.trouble ?? []) : [OFFLINE];
  $("trouble").hidden = !trouble.length;
  rebuild($("trouble"), trouble, () => trouble.map((each) => html("p", {}, ...withCode(each))));
  const refusal = board.online && board.state?.hub_up && board.controls?.refusal;
  $("read-only").hidden = !refusal;
  setText($("read-only"), `This page can only watch. It cannot teach or stop the robot: ${refusal}`);
  $("stopped").hidden = !status()?.stopped;
  if (status()?.stopped) $("stop-failure").hidden = true;
  $("stopping").hidden =
    !(board.online && board.controls?.stopping && !refusal) || Boolean(status()?.stopped);
});

addEventListener("hashchange", showView);
showView();
connect();
