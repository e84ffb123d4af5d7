// Which cases of two manifests of a suite are the same case. It follows analysis/pairing.py.

const MOSTLY = 0.9;

/** @param {Case} c */
export const askedIn = ({ input, choices }) => JSON.stringify([input, choices]).normalize();

/** @param {Case} c */
export const expectedIn = ({ expected, accept }) => JSON.stringify([expected, accept]);

/**
 * `paired` has those that `harness compare` pairs. `beside` also has those that share only an id,
 * where that is not just a row's number: they can be read side by side, but they do not flip.
 * @param {Group} group @param {Group} other @returns {Twins}
 */
export function twinsIn(group, other) {
  const named = new Map(other.cases.map((c) => [c.id, c]));
  const shared = group.cases.flatMap((c) => {
    const namesake = named.get(c.id);
    return namesake ? [/** @type {[Case, Case]} */ ([c, namesake])] : [];
  });
  const paired = new Map(shared.filter(([c, twin]) => askedIn(c) === askedIn(twin)));
  const unchanged = new Set(paired.values());
  const waiting = Map.groupBy(
    other.cases.filter((c) => !unchanged.has(c)),
    askedIn,
  );
  for (const c of group.cases) {
    const moved = !paired.has(c) && waiting.get(askedIn(c))?.shift();
    if (moved) paired.set(c, moved);
  }
  const taken = new Set(paired.values());
  const left = shared.filter(([c, twin]) => !paired.has(c) && !taken.has(twin));
  const alike = left.filter(([c, twin]) => expectedIn(c) === expectedIn(twin));
  const varied = JSON.stringify(group.params) !== JSON.stringify(other.params);
  const stems = new Set(left.map(([{ id }]) => id.replace(/\d+/g, "")));
  const meant = varied || 2 * stems.size > Math.max(2, left.length);
  const edited = 2 * unchanged.size >= shared.length;
  if (edited || (meant && alike.length >= MOSTLY * left.length)) {
    for (const [c, twin] of alike) paired.set(c, twin);
  }
  const byName = edited || meant || group.variant !== other.variant;
  return { paired, beside: byName ? new Map([...paired, ...left]) : paired };
}
