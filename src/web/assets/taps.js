// Keeps a tap from landing on what has just moved. The style sheet makes a new control deaf for a moment.

/** @returns {Element[]} */
export const controls = () => [...document.querySelectorAll("main :is(button, .check)")];

/** @param {Element} control */
export function settleAgain(control) {
  const frame = { opacity: 0.6, pointerEvents: "none" };
  control.animate([frame, frame], 800);
}

// Someone who keeps tapping has not looked yet.
document.addEventListener("pointerdown", ({ clientX: x, clientY: y }) => {
  for (const control of controls().filter((each) => each.getAnimations().length > 0)) {
    const { left, right, top, bottom } = control.getBoundingClientRect();
    if (left <= x && x <= right && top <= y && y <= bottom) settleAgain(control);
  }
});
