// The answers on their way to rankone. Each is kept in this browser, and sent until rankone takes it or refuses it.
// rankone knows an answer that it has had before, so sending one twice does no harm.

import { call, pause, Refusal, Unreachable } from "./server.js";
import { state, update } from "./state.js";
import { forget, recall, recallAll, remember } from "./storage.js";

const SLOW_SECONDS = 0.4;
const PATIENCE_SECONDS = 20;

let onSettled;
let isSending = false;

// `listener` is given each answer that leaves the queue, with rankone's reply or its Refusal.
export function startQueue(listener) {
  onSettled = listener;
  addEventListener("beforeunload", (event) => state.queue.length > 0 && event.preventDefault());
}

export function enqueue(row, fields) {
  const answer = { id: `answer ${state.overview.project} ${Date.now()} ${Math.random()}`, row, fields, isStored: true };
  answer.isStored = remember(answer.id, answer);
  update({ queue: [...state.queue, answer] });
  sendAll();
}

// Take up the answers that an earlier visit could not send.
export function recoverQueue() {
  update({ queue: recallAll(`answer ${state.overview.project} `).map((answer) => ({ ...answer, isRecovered: true })) });
  sendAll();
}

async function sendAll() {
  if (isSending) return;
  isSending = true;
  while (state.queue.length > 0) {
    const [answer] = state.queue;
    const timer = setTimeout(() => update({ isSlow: true }), 1000 * SLOW_SECONDS);
    const outcome = await send(answer);
    clearTimeout(timer);
    forget(answer.id);
    Object.assign(state, { queue: state.queue.slice(1), isSlow: false });
    onSettled(answer, outcome);
  }
  isSending = false;
}

async function send(answer) {
  // If it is no longer stored, another tab has sent it.
  while (!answer.isStored || recall(answer.id)) {
    try {
      return await call(answer.fields.answers ? "answer_grid" : "answer", answer.fields, PATIENCE_SECONDS);
    } catch (failure) {
      if (failure instanceof Refusal) return failure;
      if (!(failure instanceof Unreachable)) throw failure;
      await pause(1);
    }
  }
  return { isWaiting: true };
}
