/** Numbers as the table and the chosen rule show them. */

/** Three significant digits, and all the digits of a larger whole number. */
export const figures = (value: number | null) =>
  value === null
    ? "∞"
    : value.toLocaleString(
        "en-US",
        Math.abs(value) >= 1000
          ? { maximumFractionDigits: 0 }
          : { minimumSignificantDigits: 3, maximumSignificantDigits: 3 },
      );

/** A percentage that never rounds a small share to zero. */
export const share = (value: number) =>
  `${value === 0 || value >= 0.01 ? (value * 100).toFixed(1) : (value * 100).toPrecision(2)}%`;

/** A rise in confidence, in percentage points. */
export const points = (value: number) => `+${share(value).slice(0, -1)}`;

export const chance = (p: number) => (p < 0.001 ? "<0.001" : p.toFixed(p < 0.1 ? 3 : 2));
