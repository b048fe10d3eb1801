// Trouble, and what came of the person's last action.

import { say, state } from "../state.js";
import { counted, html } from "../view.js";

const CONNECTION = {
  lost: "The connection to rankone is lost. Every answer that was shown as saved is safe. Trying again…",
  restarted: "rankone has been started again, and has printed a new address. Open that in this browser to go on.",
};

export function Notices() {
  const { connection, overview, message } = state;
  const missing = state.params.list === "missing" ? 0 : (overview?.owed.missing ?? 0);
  const trouble = CONNECTION[connection] ?? overview?.trouble;
  return html`<div class="notices">
    <div role="alert">
      ${trouble && html`<p class="notice bad">${trouble}</p>`}
      ${missing > 0 && html`<p class="notice bad"><span>The table lacks ${counted(missing, "answer")} that people gave. <a href="#review?list=missing">See and put back</a></span></p>`}
    </div>
    ${overview?.imagesLeft > 0 && html`<p id="embedding" class="quiet">The model has yet to look at ${counted(overview.imagesLeft, "image")}. Rows come from those that it has seen.</p>`}
    <div role="status">
      ${message && html`<p id="message" class="notice ${message.tone}"><span>${message.words}</span><button class="plain" aria-label="Close this message" onClick=${() => say(null)}>×</button></p>`}
    </div>
  </div>`;
}

export function Headline() {
  const { headline } = state.overview;
  if (!headline) return null;
  return html`<section id="headline" class="headline ${headline.isDone ? "good" : ""}" aria-label="Result so far">
    <p>${headline.words} ${headline.isDone && state.screen === "label" && html`<a href="#progress">See the results</a>`}</p>
    ${headline.more.length > 0 && html`<p class="quiet">${headline.more.join(" ")}</p>`}
  </section>`;
}
