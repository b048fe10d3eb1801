// A review's duplicates: the pairs that may be one paper, and the records that were removed.

import { isDeliberate } from "../answering.js";
import { load } from "../loading.js";
import { perform } from "../server.js";
import { state } from "../state.js";
import { html } from "../view.js";

// The lines move up after a decision, so a second click must not fall on the next one.
const decide = (what, given) => async () => {
  if (!isDeliberate()) return;
  state.readyAt = Infinity;
  await perform(what, given);
  await load();
  state.readyAt = performance.now() + 300;
};

const cited = (name, citation) => html`<p dir="auto"><span class="tag">${name}</span> ${citation}</p>`;

export function PairLine({ line: { ids, citations, is_settled: isSettled } }) {
  const settle = (isSame) => decide("settle_pair", { first: ids[0], second: ids[1], isSame });
  return html`<li class="pair">
    ${cited(ids[0], citations[0])}${cited(ids[1], citations[1])}
    <div class="line">
      ${isSettled ? html`<span class="tag strong">counted as one</span>` : html`<button onClick=${settle(true)}>One paper</button>`}
      <button onClick=${settle(false)}>Two papers</button>
    </div>
  </li>`;
}

export function RemovalLine({ line: { entry, id, source, reason, citations } }) {
  return html`<li class="pair">
    ${cited(`kept, as ${id}`, citations[0])}${cited("removed", citations[1])}
    <div class="line"><button onClick=${decide("put_back", { entry })}>Put it back</button><span class="quiet">From ${source}: ${reason}</span></div>
  </li>`;
}
