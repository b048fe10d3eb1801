// What every view uses. Whatever comes from the table or from a person goes into the page only as text.

import htm from "./vendor/htm.js";
import { h } from "./vendor/preact.js";

export const html = htm.bind(h);
export const number = (count) => count.toLocaleString("en");
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : noun.endsWith("s") ? "es" : "s"}`;

// A long name such as card_payment_fee may break after an underscore, and so need not break inside a word.
export const breakable = (name) => name.split(/(?<=[_/.])/).map((part, place) => [place > 0 && html`<wbr />`, part]);

export const submitting = (action) => (event) => {
  event.preventDefault();
  action(Object.fromEntries(new FormData(event.target)), event.target);
};

export const Empty = ({ title, children }) => html`<section class="empty"><h2>${title}</h2>${children}</section>`;

export const Busy = ({ children }) => html`<p class="busy" role="status"><span class="spinner"></span>${children}</p>`;
