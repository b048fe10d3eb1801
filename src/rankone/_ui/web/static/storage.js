// What this browser remembers. It may refuse to, as in some private windows, and the page then works without it.

function attempt(task, fallback) {
  try {
    return task();
  } catch {
    return fallback;
  }
}

export const recall = (name) => attempt(() => JSON.parse(localStorage.getItem(`rankone ${name}`)), null);
export const remember = (name, value) => attempt(() => (localStorage.setItem(`rankone ${name}`, JSON.stringify(value)), true), false);
export const forget = (name) => attempt(() => localStorage.removeItem(`rankone ${name}`));

export function recallAll(start) {
  const names = attempt(() => Object.keys(localStorage), []).filter((name) => name.startsWith(`rankone ${start}`));
  return names.sort().map((name) => recall(name.slice("rankone ".length))).filter(Boolean);
}
