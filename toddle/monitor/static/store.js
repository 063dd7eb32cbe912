// The page's copy of the monitor's board. Only what has changed and is on show is redrawn, once a frame.

export const TRACE_TICKS = 300;
const FEED_LENGTHS = { events: 60, trace: TRACE_TICKS, curve: 2000 };

export const board = { online: false, events: [], trace: [], curve: [] };
const painters = [];
let scheduled = false;

/** Calls `paint` when one of the named parts changes, or when its `view` next comes on show. */
export function watch(names, paint, view = null) {
  painters.push({ names, paint, view, stale: false });
}

export function update(changes) {
  for (const [name, value] of Object.entries(changes)) {
    board[name] = name in FEED_LENGTHS ? board[name].concat(value).slice(-FEED_LENGTHS[name]) : value;
  }
  for (const painter of painters) painter.stale ||= painter.names.some((name) => name in changes);
  if (!scheduled) requestAnimationFrame(repaint);
  scheduled = true;
}

/** A new socket sends everything again. */
export function restart() {
  for (const name of Object.keys(FEED_LENGTHS)) board[name] = [];
  update({ online: true, events: [], trace: [], curve: [] });
}

function repaint() {
  scheduled = false;
  for (const painter of painters) {
    if (!painter.stale || painter.view?.hidden) continue;
    painter.stale = false;
    try {
      painter.paint();
    } catch (error) {
      reportError(error); // The other views carry on.
    }
  }
}

/** The robot's switches, or null while it is out of reach. */
export const status = () => (board.online && board.state?.status) || null;
export const mayTeach = () => board.online && board.controls?.refusal === "";
