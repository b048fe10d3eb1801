// Which screen is shown, and fetching what it shows. The address holds the screen, so Back and reloading work.

import { recoverQueue } from "./queue.js";
import { call, pause, Refusal, Unreachable } from "./server.js";
import { EMPTY_DRAFT, say, state, update } from "./state.js";

const WATCH_SECONDS = 2;
// A row must have been in view so long before it can be answered.
const GLANCE_MS = 200;
const GRID_GLANCE_MS = 1000;
export const REVIEW_LISTS = ["disputed", "missing", "skipped", "second", "incomplete", "pairs", "doubted", "removed", "waiting"];

// Counts the loads, so that a slow reply to an old one is dropped.
let visit = 0;
let hasFailed = false;

export function routeTo(screen, params = {}) {
  const query = new URLSearchParams(Object.entries(params).filter(([, value]) => value)).toString();
  return `#${screen}${query && "?"}${query}`;
}

export function go(route, { replaces = false, message = null } = {}) {
  history[replaces ? "replaceState" : "pushState"](null, "", route);
  followAddress();
  if (message) update({ message });
}

export const changeParams = (changes, options) => go(routeTo(state.screen, { ...state.params, ...changes }), options);

export function followAddress() {
  const [name, query] = location.hash.slice(1).split("?");
  const screen = Object.hasOwn(LOADERS, name) ? name : "label";
  const params = Object.fromEntries(new URLSearchParams(query));
  if (screen === "review" && !REVIEW_LISTS.includes(params.list)) {
    params.list = REVIEW_LISTS.find((list) => list === "doubted" || state.overview.owed[list] > 0);
    history.replaceState(null, "", routeTo(screen, params));
  }
  const isSameScreen = screen === state.screen;
  const isSameList = isSameScreen && params.list === state.params.list;
  update({
    screen,
    params,
    enteredAt: isSameScreen && state.enteredAt ? state.enteredAt : state.overview.step,
    card: undefined,
    list: isSameList ? state.list : null,
    progress: null,
    grid: null,
    dialog: null,
    message: null,
  });
  if (!isSameList || !document.activeElement.closest(".page")) document.querySelector(".page")?.focus();
  load();
}

export async function load() {
  if (!state.name) return;
  const mine = ++visit;
  hasFailed = false;
  try {
    const show = await LOADERS[state.screen]();
    if (mine === visit) show();
  } catch (failure) {
    if (!(failure instanceof Refusal || failure instanceof Unreachable)) throw failure;
    if (mine !== visit) return;
    hasFailed = failure instanceof Unreachable || state.screen === "label";
    if (!(failure instanceof Refusal)) return;
    if (state.params.row) changeParams({ row: null }, { replaces: true });
    say(failure.message, "bad");
  }
}

// Each fetches what its screen needs, and gives a function that shows it.
const LOADERS = {
  async label() {
    const reply = await call("next");
    return () => showNext(reply);
  },
  async grid() {
    const { grid } = await call("grid", { label: state.params.label ?? state.gridLabel, passed: state.passed });
    return () => {
      document.getElementById("reading")?.scrollTo(0, 0);
      update({ grid: { ...grid, tiles: {}, turn: visit }, gridLabel: grid.label, readyAt: performance.now() + GRID_GLANCE_MS });
    };
  },
  async progress() {
    const { progress } = await call("progress");
    return () => update({ progress });
  },
  async classes() {
    const { classRows, guide } = await call("classes");
    return () => update({ classRows, guide });
  },
  history: () => loadList("history"),
  review: () => loadList(state.params.list),
};

async function loadList(name) {
  const { query, person, label, note, page, row } = state.params;
  const filters = { query, person, label, hasNote: Boolean(note), page: Number(page ?? 1) };
  // While its rows are being stepped through, a list stays as it was.
  const list = row && state.list ? state.list : (await call("listed", { list: name, ...filters })).list;
  const card = row && (await call("row", { key: row })).card;
  return () => (update({ list }), card && showCard(card));
}

let draftKey = null;

export function showCard(card, draft = undefined) {
  const kept = card?.key === draftKey ? { ...state.draft, question: null } : EMPTY_DRAFT;
  draftKey = card?.key;
  update({ card, draft: draft ?? kept, readyAt: Math.max(state.readyAt, performance.now() + GLANCE_MS) });
}

export function showNext(reply, draft = undefined) {
  visit += 1;
  showCard(reply.isWaiting ? undefined : reply.card, draft);
  if (reply.isWaiting) setTimeout(() => state.screen === "label" && state.card === undefined && load(), 100);
}

// Fetch the overview for as long as the page is open, and whatever else that shows to be out of date.
export async function keepWatching() {
  for (; ; await pause(WATCH_SECONDS)) {
    try {
      // Someone who is answering gets the news with each reply.
      const isAnswering = state.screen === "label" && state.card && performance.now() < state.readyAt + 500;
      if (!isAnswering) await watch();
      await followGuide();
    } catch (failure) {
      if (failure instanceof Refusal) say(failure.message, "bad");
      else if (!(failure instanceof Unreachable)) reportError(failure);
    }
  }
}

let loadedAt = null;

let guideStamp = 0;

// A review keeps its criteria in view, so the guide is fetched whenever it has changed.
async function followGuide() {
  const stamp = state.overview?.guideStamp ?? guideStamp;
  if (stamp === guideStamp) return;
  update({ guide: (await call("classes")).guide });
  guideStamp = stamp;
}

async function watch() {
  const isFirst = !state.overview;
  const watched = state.screen === "label" && state.queue.length === 0 ? state.card : undefined;
  const mine = visit;
  const reply = await call("watch", { key: watched?.key }, 15);
  if (isFirst) {
    if (state.overview) (followAddress(), recoverQueue());
    return;
  }
  if (mine !== visit || state.queue.length > 0) return;
  if (watched && reply.card) update({ card: reply.card });
  // The row stays in view until the person moves on, or else the answer that they are giving would go to another.
  if (watched && reply.departure) update({ card: { ...state.card, departure: reply.departure, row: reply.row ?? state.card.row } });
  if (watched && reply.isOutdated) say("The table's journal has been replaced. Reload this page to go on.", "bad");
  const hasChanged = loadedAt !== state.overview.step;
  loadedAt = state.overview.step;
  const followsChanges = ["progress", "classes"].includes(state.screen) && (hasChanged || state.progress?.isOld);
  const awaitsRows = state.screen === "label" && state.card === null;
  const isLoading = state.screen === "progress" && !state.progress;
  if (hasFailed || awaitsRows || (followsChanges && !isLoading)) await load();
}
