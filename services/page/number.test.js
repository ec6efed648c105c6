import assert from "node:assert/strict";
import { test } from "node:test";

import { asTyped, formatDecimal, formatMoney, parseAmount, parseRate, roundRate } from "./static/number.js";

const locales = ["en-US", "de-DE", "fr-FR", "de-CH", "en-IN", "es-ES", "sv-SE", "ar-EG", "fa-IR", "bn-BD"];

test("a text with one reading means the same in every locale", () => {
  const cases = {
    "1,000.50": "1000.5", "1.000,50": "1000.5", "1 000,50": "1000.5", "1’000.50": "1000.5", "12,50": "12.5", ".5": "0.5", ",5": "0.5",
    "5.": "5", "100": "100", "100.": "100", "0": "0", "-0.0": "0", "007": "7", "0,803": "0.803", "1,000,000": "1000000", "1.000.000": "1000000",
    "12,34,567.8": "1234567.8", "1234,567": "1234.567", " −3.10 ": "-3.1", "１２．５": "12.5", "9007199254740993.01": "9007199254740993.01",
  };
  for (const locale of locales) {
    for (const [typed, decimal] of Object.entries(cases)) assert.deepEqual(parseAmount(typed, locale), { decimal, remark: "" }, `${typed} in ${locale}`);
  }
});

test("what is not a number is refused", () => {
  for (const typed of ["", ".", "-", "abc", "1e3", "1,2,3", "1.2.3", "1,00.5", "12 50", "1,000 000.5", "€5", "--1", "0x10"]) {
    assert.throws(() => parseAmount(typed, "en-US"), /is not a number such as 1,234\.56/, typed);
  }
});

test("an ambiguous amount follows the locale and says so, or is refused", () => {
  assert.deepEqual(parseAmount("1,500", "en-US"), { decimal: "1500", remark: "“1,500” is read as 1500." });
  assert.deepEqual(parseAmount("1,500", "de-DE"), { decimal: "1.5", remark: "“1,500” is read as 1,5." });
  assert.deepEqual(parseAmount("-1.500", "de-DE"), { decimal: "-1500", remark: "“-1.500” is read as -1500." });
  assert.deepEqual(parseAmount("1.085", "en-US"), { decimal: "1.085", remark: "" });
  assert.throws(() => parseAmount("1.500", "fr-FR"), /can mean 1,5 or 1500/);
  assert.throws(() => parseAmount("1,500", "de-CH"), /can mean 1\.5 or 1500/);
});

test("a rate is positive, and its lone mark is never a thousands mark", () => {
  assert.equal(parseRate("1,085", "de-DE"), "1.085");
  assert.equal(parseRate("17,108.5", "en-US"), "17108.5");
  assert.throws(() => parseRate("1.085", "de-DE"), /can mean 1,085 or 1085/);
  assert.throws(() => parseRate("1,085", "en-US"), /can mean 1\.085 or 1085/);
  for (const typed of ["0", "0,00", "-2"]) assert.throws(() => parseRate(typed, "en-US"), /above zero/);
});

test("what the page prints, it reads back", () => {
  for (const locale of locales) {
    for (const decimal of ["1.085", "0.000001", "12345", "-1234567.891", "123456789012345678.000000000001"]) {
      assert.equal(parseAmount(formatDecimal(decimal, locale), locale).decimal, decimal, locale);
      assert.equal(parseAmount(asTyped(decimal, locale), locale).decimal, decimal, locale);
    }
    assert.equal(parseRate(asTyped("1.085", locale), locale), "1.085", locale);
  }
});

test("money keeps every digit, and has the service's minor units", () => {
  assert.equal(formatMoney("9007199254740993.1", "USD", 2, "en-US"), "$9,007,199,254,740,993.10");
  assert.equal(formatMoney("1234.5", "EUR", 2, "de-DE"), "1.234,50\u00a0€");
  assert.equal(formatMoney("1234567", "INR", 2, "en-IN"), "₹12,34,567.00");
  assert.equal(formatMoney("374", "JPY", 0, "en-US"), "¥374");
  assert.equal(formatMoney("5.1", "IQD", 3, "en-US"), "IQD\u00a05.100"); // Browsers give the dinar no minor unit, but ISO 4217 does.
  assert.equal(formatMoney("100", "USD", undefined, "en-US"), "$100");
  assert.equal(formatMoney("0.125", "USD", undefined, "en-US"), "$0.125");
  assert.equal(formatMoney("-0.5", "USDT", undefined, "de-DE"), "-0,5\u00a0USDT");
});

test("a rate is rounded, not cut", () => {
  assert.deepEqual(roundRate("0.85587961", "en-US"), { text: "0.85588", sign: "≈" });
  assert.deepEqual(roundRate("17108.006540568299", "de-DE"), { text: "17.108,01", sign: "≈" });
  assert.deepEqual(roundRate("0.87058", "en-US"), { text: "0.87058", sign: "=" });
});
