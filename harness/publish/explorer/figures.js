// What the page counts for itself, and the numbers of a single answer. The figures of runs and
// sweeps come already worded, as the terminal words them.

const NUMBER = new Intl.NumberFormat("en", {
  maximumFractionDigits: 1,
  maximumSignificantDigits: 4,
  roundingPriority: "morePrecision",
});

/** @param {number} value */
export const number = (value) =>
  Math.abs(value) < 1e12 ? NUMBER.format(value) : value.toPrecision(3);

/** @param {number} amount @param {string} noun */
export const counted = (amount, noun) => `${number(amount)} ${noun}${amount === 1 ? "" : "s"}`;

/** @param {string} time */
export const moment = (time) => `${time.slice(0, 10)} ${time.slice(11, 16)} UTC`;
