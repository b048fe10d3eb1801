// A row, laid out to be read.

import { address } from "../server.js";
import { state, update } from "../state.js";
import { counted, html } from "../view.js";

const LEAD_LENGTH = 250;
const REASONS = {
  "random sample": "This row was drawn at random, to speak for the whole table.",
  "random check": "This row was drawn at random, to check that few are left.",
  "second opinion": "Someone else has read this row. Their answer is hidden from you.",
};
const brokenPictures = new Set();

// Mark the team's chosen words. One that ends in * takes any ending, and one that starts with - speaks against the row.
function marked(text) {
  const words = state.overview.highlights.filter((word) => /[^-*]/.test(word)).sort((one, other) => other.length - one.length);
  if (words.length === 0) return text;
  const pattern = (word) => {
    const escaped = word.replace(/^-/, "").replace(/[\\^$.+?()[\]{}|/]/g, "\\$&").replaceAll("*", "[\\p{L}\\p{N}]*").replaceAll(" ", "[\\s-]+");
    // Only a script that has capitals is sure to put spaces between its words.
    return word.toUpperCase() === word.toLowerCase() && /\p{L}/u.test(word) ? `(${escaped})` : `(?<![\\p{L}\\p{N}])(${escaped})(?![\\p{L}\\p{N}])`;
  };
  const parts = [];
  let end = 0;
  for (const match of text.matchAll(new RegExp(words.map(pattern).join("|"), "giu"))) {
    const word = words[match.slice(1).findIndex(Boolean)];
    parts.push(text.slice(end, match.index), html`<mark class=${word.startsWith("-") ? "against" : ""}>${match[0]}</mark>`);
    end = match.index + match[0].length;
  }
  return [...parts, text.slice(end)];
}

const linked = (doi) => html`<a href="https://doi.org/${encodeURI(doi).replace(/[#?]/g, encodeURIComponent)}" target="_blank" rel="noreferrer">${doi}</a>`;

function Picture({ card, field }) {
  const source = address("picture", { key: card.key, column: field.name, file: field.value });
  const zoom = () => update({ dialog: { kind: "picture", title: field.value, source } });
  const onError = () => (state.connection === "up" && brokenPictures.add(source), update({}));
  return html`<figure class="picture">
    ${brokenPictures.has(source)
      ? html`<p class="notice bad">This picture cannot be shown. It is missing or damaged, or is not under the table's folder.</p>`
      : html`<button data-key="z" aria-label="Zoom in on ${field.value}" onClick=${zoom}><img src=${source} alt=${field.value} onError=${onError} /></button>`}
    <figcaption class="quiet">${field.name}: ${field.value}</figcaption>
  </figure>`;
}

export function Row({ card }) {
  const ofKind = (kind) => card.fields.filter((field) => field.kind === kind);
  const prose = ofKind("prose");
  const isLead = (field) => field === prose[0] && field.value.length < LEAD_LENGTH;
  const paragraph = (field) => html`<section class="prose ${isLead(field) ? "lead" : ""}">
    <h3>${field.name}</h3><p dir="auto" class=${field.value ? "" : "quiet"}>${field.value ? marked(field.value) : "(empty)"}</p>
  </section>`;
  const fact = (field) => html`<div><dt>${field.name}</dt><dd dir="auto">${field.doi ? linked(field.doi) : marked(field.value || "–")}</dd></div>`;
  return html`<article id="row" class="card" key=${card.key}>
    <div class="line">
      <h2 id="number">${card.state === "gone" ? `Was row ${card.row ?? "?"}` : `Row ${card.row}`}</h2>
      ${card.reason && html`<span class="tag" title=${REASONS[card.reason]}>${card.reason}</span>`}
      ${card.label && html`<span class="tag strong">now: ${card.label}</span>`}
    </div>
    ${ofKind("picture").map((field) => html`<${Picture} card=${card} field=${field} />`)}
    ${prose.map(paragraph)}
    ${ofKind("fact").length > 0 && html`<dl class="facts">${ofKind("fact").map(fact)}</dl>`}
    ${card.moreFields > 0 && html`<p class="quiet">Not shown: ${counted(card.moreFields, "more column")}.</p>`}
  </article>`;
}

const DEEDS = { skip: "skipped it", clear: "cleared it", second: "second opinion:", review: "settled it as", change: "changed it to", edit: "edited the file to" };
const when = (seconds) => new Date(1000 * seconds).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

export function Decision({ decision: { act, label, person, at, note } }) {
  return html`<span class="decision">
    ${person}${act in DEEDS ? `${act === "second" ? "'s" : ""} ${DEEDS[act]}` : ":"} <strong>${label}</strong> <span class="quiet">${when(at)}</span>
    ${note && html` <q dir="auto">${note}</q>`}
  </span>`;
}
