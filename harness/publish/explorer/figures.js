// Figures as text, with the same digits as report/words.py gives them in the terminal.

/**
 * As Python rounds: an exact tie goes to the even digit, where toFixed would go up.
 * @param {number} value @param {number} digits
 */
export function fixed(value, digits) {
  const tie = Math.abs(value * 2 ** (digits + 1)) % 2 === 1;
  const scale = 10 ** digits;
  return (tie ? (2 * Math.round((value * scale) / 2)) / scale : value).toFixed(digits);
}

/**
 * 0% and 100% are kept for none and all.
 * @param {number} share
 */
export function percent(share) {
  if (share === 0 || share === 1) return `${100 * share}%`;
  return `${fixed(Math.min(Math.max(100 * share, 0.1), 99.9), 1)}%`;
}

/**
 * A difference of rates in percentage points, with its sign.
 * @param {number} change
 */
export function points(change) {
  const digits = change && Math.abs(change) < 0.001 ? 2 : 1;
  return (change > 0 ? "+" : "") + fixed(100 * change, digits).replace(/\.0$/, "");
}

/** @param {number} value */
export function number(value) {
  const size = Math.abs(value);
  if (size >= 1e12 || (size && size < 0.001)) return String(Number(value.toPrecision(3)));
  return Number(fixed(value, size < 10 ? 3 : 1)).toLocaleString("en");
}

/**
 * Five digits, since two quantizations' perplexities may differ only in the last.
 * @param {number} value
 */
export function precise(value) {
  if (!(value >= 1 && value < 1e9)) return value.toPrecision(5);
  const digits = 4 - Math.floor(Math.log10(value));
  return digits > 0 ? fixed(value, digits) : number(Number(fixed(value, 0)));
}

/**
 * A change with its interval. One of perplexity is stored as the part saved, and read as a rise.
 * @param {Change} change @param {boolean} ofPerplexity
 */
export function changed({ difference, interval }, ofPerplexity) {
  if (!ofPerplexity) return [points(difference), range(interval, points)];
  const rise = (/** @type {number} */ saved) => `${points(0 - saved)}%`;
  return [rise(difference), range(interval.toReversed(), rise)];
}

/** @param {number} amount @param {string} noun */
export const counted = (amount, noun) => `${number(amount)} ${noun}${amount === 1 ? "" : "s"}`;

/** @param {Count} count */
export const fraction = ({ passed, total }) => `${passed}/${total}`;

/** @param {Count} count */
export const rate = ({ passed, total }) => passed / total;

/** @param {number[]} ends @param {(end: number) => string} as */
export const range = (ends, as) => ends.map((end) => as(end)).join(" to ");

/** @param {string} time */
export const moment = (time) => `${time.slice(0, 10)} ${time.slice(11, 16)} UTC`;
