// Turns a row's shares of time into whole pixels, so that each colour gets as many as it is due.

import { PARTS } from "./colours.js";

/** A column that is this full is whole: the stored shares are rounded. */
const NEARLY_FULL = 0.97;

/**
 * Stacks each column's parts from the bottom up. Time that was not kept stays blank at the top.
 * What a part gains or loses by rounding is carried to its next column, so a small share is neither lost nor enlarged.
 * @param {Float32Array} amounts For each column and then each part. A whole column is 1.
 * @param {number} height
 * @param {(x: number, top: number, height: number, part: number) => void} paint
 */
export function stackShares(amounts, height, paint) {
  const blank = PARTS.length;
  const [shares, owed, pixels] = [0, 0, 0].map(() => new Float64Array(blank + 1));
  for (let x = 0; x * blank < amounts.length; x++) {
    let total = 0;
    for (let part = 0; part < blank; part++) total += shares[part] = amounts[x * blank + part];
    if (total === 0) continue;
    shares[blank] = total < NEARLY_FULL ? 1 - total : 0;
    let left = height;
    for (let part = 0; part <= blank; part++) {
      const due = (shares[part] / (total + shares[blank])) * height;
      left -= pixels[part] = Math.floor(due);
      owed[part] += due - pixels[part];
    }
    for (; left > 0; left--) {
      let most = -1;
      for (let part = 0; part <= blank; part++) {
        if (shares[part] > 0 && (most < 0 || owed[part] > owed[most])) most = part;
      }
      pixels[most]++;
      owed[most]--;
    }
    for (let [part, top] = [0, height]; part < blank; part++) {
      if (pixels[part] > 0) paint(x, (top -= pixels[part]), pixels[part], part);
    }
  }
}
