// The page's entry point. Each panel is a module, and the panels share their state through store.js.
// The feed starts last, so that every panel has subscribed before the first rates arrive.

import { startConverter } from "./convert.js";
import { startDayFields } from "./day.js";
import { startFeed } from "./feed.js";
import { startHistory } from "./history.js";
import { startPipeline } from "./pipeline.js";
import { startRates } from "./rates.js";
import { startReviews } from "./reviews.js";

startDayFields();
startRates();
startHistory();
startConverter();
startPipeline();
startReviews();
startFeed();
