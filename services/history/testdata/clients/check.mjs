// Checks v2 with the npm package frankfurter-js, against the rates of days.json. scripts/test-frankfurter runs this.
import assert from "node:assert/strict";
import { FrankfurterClient } from "frankfurter-js";

const client = new FrankfurterClient({ baseUrl: `http://${process.argv[2]}`, timeout: 10_000 });
const brief = (rates) => rates.map((r) => `${r.date} ${r.base}${r.quote} ${r.rate}`);

assert.deepEqual(brief(await client.latest({ base: "USD", quotes: ["EUR", "GBP"] })), ["2024-04-08 USDEUR 0.8", "2024-04-08 USDGBP 0.68"]);
assert.deepEqual(brief(await client.historical("2024-04-07", { quotes: "JPY,USD", providers: ["ECB"] })), [
  "2024-04-05 EURJPY 160.125",
  "2024-04-06 EURUSD 1.28",
]);
assert.deepEqual(brief(await client.range("2024-04-05", "2024-04-08", { quotes: "GBP" })), ["2024-04-05 EURGBP 0.8", "2024-04-08 EURGBP 0.85"]);
assert.deepEqual(brief(await client.range("2024-04-01", undefined, { quotes: "GBP", group: "month" })), ["2024-04-01 EURGBP 0.82"]);
assert.deepEqual((await client.currencies()).map((c) => c.iso_code), ["CHF", "EUR", "GBP", "JPY", "USD"]);
assert.equal((await client.currencies({ scope: "all" }))[0].end_date, "2024-04-05");
assert.deepEqual((await client.providers()).map((p) => p.key), ["EUR"]);
await assert.rejects(client.historical("soon"), (error) => error.status === 422 && error.body.message.startsWith("invalid date"));
console.log("ok: v2 with frankfurter-js");
