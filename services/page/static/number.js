// Decimals as people read and type them in their locale. A decimal is text such as "-1234.5", and never becomes a float.
// Each function's last parameter is a locale, which defaults to the browser's.

/** Intl formats a decimal string exactly, within these limits. */
const maxIntlPlaces = 20;
const maxIntlLength = 300;

/** @type {Map<string | undefined, {format: Intl.NumberFormat, point: string, group: string, digits: string[]}>} */
const notations = new Map();

/** @param {string} [locale] */
function notationOf(locale) {
  let notation = notations.get(locale);
  if (!notation) {
    const format = new Intl.NumberFormat(locale);
    const mark = (/** @type {string} */ type) => format.formatToParts(1234567.5).find((part) => part.type === type)?.value ?? "";
    notation = { format, point: mark("decimal"), group: mark("group"), digits: Array.from({ length: 10 }, (_, n) => format.format(n)) };
    notations.set(locale, notation);
  }
  return notation;
}

/** @param {string} decimal */
export function decimalPlaces(decimal) {
  return decimal.split(".")[1]?.length ?? 0;
}

/**
 * Reports whether a is greater than b, exactly.
 * @param {string} a
 * @param {string} b
 */
export function isGreater(a, b) {
  const places = Math.max(decimalPlaces(a), decimalPlaces(b));
  const scaled = (/** @type {string} */ text) => BigInt(text.replace(".", "") + "0".repeat(places - decimalPlaces(text)));
  return scaled(a) > scaled(b);
}

/**
 * Returns every digit of a decimal in two parts: the whole number, and the decimal mark with what follows it.
 * @param {string} decimal
 * @param {string} [locale]
 */
export function decimalParts(decimal, locale) {
  const { format, point, digits } = notationOf(locale);
  const [whole, fraction] = decimal.split(".");
  return {
    whole: format.format(whole === "-0" ? -0 : BigInt(whole)),
    fraction: fraction ? point + fraction.replace(/\d/g, (digit) => digits[Number(digit)]) : "",
  };
}

/**
 * Formats every digit of a decimal.
 * @param {string} decimal
 * @param {string} [locale]
 */
export function formatDecimal(decimal, locale) {
  const { whole, fraction } = decimalParts(decimal, locale);
  return whole + fraction;
}

/**
 * Rounds a rate to six significant digits, or to two places if that keeps more. sign is "≈" if that changed it, and otherwise "=".
 * @param {string} decimal
 * @param {string} [locale]
 */
export function roundRate(decimal, locale) {
  const format = new Intl.NumberFormat(locale, { maximumSignificantDigits: 6, maximumFractionDigits: 2, roundingPriority: "morePrecision" });
  const exact = formatDecimal(decimal, locale);
  const text = decimal.length > maxIntlLength ? exact : format.format(/** @type {`${number}`} */ (decimal));
  return { text, sign: text === exact ? "=" : "≈" };
}

/**
 * Formats an amount of money. It does not round: the service does that, from the exact amount.
 * @param {string} decimal
 * @param {string} symbol
 * @param {number} [minorUnits] the places to fill with zeros; by default, a whole amount has none and any other has the usual number
 * @param {string} [locale]
 */
export function formatMoney(decimal, symbol, minorUnits, locale) {
  if (!/^[A-Z]{3}$/.test(symbol) || decimalPlaces(decimal) > maxIntlPlaces || decimal.length > maxIntlLength) {
    return `${formatDecimal(decimal, locale)}\u00a0${symbol}`;
  }
  return new Intl.NumberFormat(locale, {
    style: "currency",
    currency: symbol,
    minimumFractionDigits: minorUnits,
    maximumFractionDigits: maxIntlPlaces,
    trailingZeroDisplay: minorUnits === undefined ? "stripIfInteger" : "auto",
  }).format(/** @type {`${number}`} */ (decimal));
}

/**
 * Returns a decimal as the user would type it, with no thousands marks.
 * @param {string} decimal
 * @param {string} [locale]
 */
export function asTyped(decimal, locale) {
  return decimal.replace(".", notationOf(locale).point);
}

/**
 * Reads an amount that a person typed, with either decimal mark and any thousands marks. It throws an error if it cannot.
 *
 * A text such as "1,500" has two readings. The locale decides between them, and remark then tells the user
 * the outcome. If the locale does not use that mark at all, the text is refused.
 * @param {string} typed
 * @param {string} [locale]
 */
export function parseAmount(typed, locale) {
  const { point, group } = notationOf(locale);
  const readings = readingsOf(typed, locale);
  if (readings.length === 1) return { decimal: readings[0], remark: "" };
  const [fractional, grouped] = readings;
  const mark = typed.normalize("NFKC").includes(",") ? "," : ".";
  if (mark !== point && mark !== group) throw ambiguity(typed, readings, locale);
  const decimal = mark === point ? fractional : grouped;
  const plain = asTyped(decimal, locale);
  return { decimal, remark: plain === typed.trim() ? "" : `“${typed.trim()}” is read as ${plain}.` };
}

/**
 * Reads a rate as parseAmount reads an amount, but never takes a lone mark for a thousands mark.
 * Rates often have three places, and one that is stored a thousand times too large reprices everything.
 * @param {string} typed
 * @param {string} [locale]
 */
export function parseRate(typed, locale) {
  const readings = readingsOf(typed, locale);
  if (readings.length > 1 && !typed.normalize("NFKC").includes(notationOf(locale).point)) throw ambiguity(typed, readings, locale);
  if (!isGreater(readings[0], "0")) throw new Error("A rate must be above zero.");
  return readings[0];
}

/**
 * @param {string} typed
 * @param {string[]} readings
 * @param {string} [locale]
 */
function ambiguity(typed, readings, locale) {
  return new Error(`“${typed.trim()}” can mean ${readings.map((reading) => asTyped(reading, locale)).join(" or ")}. Type the one that you mean.`);
}

/** Matches digits that are not grouped, or are grouped in threes, or in India's way, with one mark throughout. */
const wholeNumber = /^(\d*|[1-9]\d{0,2}([., '])\d{3}(\2\d{3})*|[1-9]\d?(,\d\d)+,\d{3})$/;

/**
 * Returns the one or two decimals that a text can mean, the smaller first. It throws an error if there is none.
 * @param {string} typed
 * @param {string} [locale]
 */
function readingsOf(typed, locale) {
  const { digits } = notationOf(locale);
  const text = typed.normalize("NFKC").replace(/\p{Cf}/gu, "").trim()
    .replace(/\p{Nd}/gu, (digit) => (digits.includes(digit) ? String(digits.indexOf(digit)) : digit))
    .replace(/[’٬]/g, "'").replace("−", "-");
  const sign = text.startsWith("-") ? "-" : "";
  const unsigned = text.replace(/^[-+]/, "");
  /** @type {Set<string>} */
  const readings = new Set();
  for (const point of unsigned.includes("٫") ? ["٫"] : [".", ","]) {
    const [whole, fraction = "", ...rest] = unsigned.split(point);
    if (rest.length || !wholeNumber.test(whole) || !/^\d*$/.test(fraction) || !(whole + fraction)) continue;
    const magnitude = `${BigInt(whole.replace(/\D/g, ""))}.${fraction}`.replace(/\.?0*$/, "");
    readings.add(magnitude === "0" ? "0" : sign + magnitude);
  }
  if (!readings.size) throw new Error(`“${typed.trim()}” is not a number such as ${formatDecimal("1234.56", locale)}.`);
  return [...readings].sort((a, b) => (isGreater(a.replace("-", ""), b.replace("-", "")) ? 1 : -1));
}
