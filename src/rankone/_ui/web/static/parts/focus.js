// Where the keyboard's focus goes when something appears.

export function focusOnce(element) {
  if (element) queueMicrotask(() => element.focus({ preventScroll: true }));
}
