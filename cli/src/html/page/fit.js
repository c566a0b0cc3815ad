// Makes each table as narrow as its place, so that no column is out of sight or off the paper.

import { withPaper } from "./paper.js";

/** The style sheet has these, from the widest on. A folded table gives each row several lines. */
const TABLE_FORMS = ["plain", "tight", "folded"];

let isFitDue = false;

function fitTables() {
  isFitDue = false;
  let frames = [...document.querySelectorAll(".table")];
  for (const form of TABLE_FORMS) {
    frames.forEach((frame) => frame.setAttribute("data-form", form));
    frames = frames.filter((frame) => frame.scrollWidth > frame.clientWidth);
  }
}

export function fitTablesSoon() {
  if (!isFitDue) requestAnimationFrame(fitTables);
  isFitDue = true;
}

export function keepTablesFitted() {
  addEventListener("resize", fitTablesSoon);
  withPaper(fitTables);
}
