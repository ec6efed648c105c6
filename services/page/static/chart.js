// A step chart, drawn by uPlot. Floats are used only to position the line. The rate that the user reads is exact text.

/**
 * Returns a getter for a CSS variable, so that each redraw picks up the current colour scheme.
 * @param {string} name
 */
const cssColour = (name) => () => getComputedStyle(document.documentElement).getPropertyValue(name);

/**
 * @param {HTMLElement} element the element that the chart fills
 * @param {object} callbacks
 * @param {(index: number | null) => void} callbacks.onHover is called with the index of the value under the pointer
 * @param {(time: number) => void} callbacks.onPick is called with the time that was clicked or tapped
 * @param {() => number} callbacks.markedTime returns the time at which to draw a line, or NaN
 */
export function newChart(element, { onHover, onPick, markedTime }) {
  const size = () => ({ width: element.clientWidth, height: element.clientHeight });
  /** @type {uPlot.Axis} */
  const axis = { stroke: cssColour("--soft"), font: `12px ${getComputedStyle(element).fontFamily}`, ticks: { show: false } };
  const chart = new uPlot({
    ...size(),
    padding: [8, 0, 0, 0],
    legend: { show: false },
    cursor: { y: false, drag: { x: false, y: false }, dataIdx: indexInEffect },
    axes: [
      { ...axis, grid: { show: false }, size: 26, space: 80, values: timeLabels },
      {
        ...axis,
        side: 1, // The rate axis is on the right.
        grid: { stroke: cssColour("--line"), width: 1 },
        space: 30,
        size: labelWidth,
        values: (_, ticks) => ticks.map(rateLabel),
      },
    ],
    scales: { y: { range: (_, low, high) => paddedRange(low, high) } },
    series: [
      {}, // The first series is the times.
      {
        stroke: cssColour("--accent"),
        fill: cssColour("--tint"),
        width: 1.5,
        points: { show: false },
        paths: uPlot.paths.stepped?.({ align: 1 }),
      },
    ],
    hooks: {
      setCursor: [({ cursor }) => onHover(cursor.idxs?.[1] ?? null)],
      draw: [(drawn) => drawMark(drawn, markedTime())],
    },
  }, [[], []], element);
  const leftOf = (/** @type {MouseEvent} */ event) =>
    Math.max(0, Math.min(event.clientX - chart.over.getBoundingClientRect().left, chart.over.clientWidth));
  // uPlot follows only the mouse. A finger's reading stays when it is lifted, since the finger was in the way.
  chart.over.onpointermove = (event) => {
    if (event.pointerType !== "mouse") chart.setCursor({ left: leftOf(event), top: 0 });
  };
  chart.over.onclick = (event) => onPick(chart.posToVal(leftOf(event), "x"));
  new ResizeObserver(() => chart.setSize(size())).observe(element);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => chart.redraw());
  return chart;
}

/**
 * @param {uPlot} chart
 * @param {number} time
 */
function drawMark(chart, time) {
  const { ctx, bbox } = chart;
  const x = chart.valToPos(time, "x", true);
  if (!(x >= bbox.left && x <= bbox.left + bbox.width)) return;
  ctx.save();
  ctx.fillStyle = cssColour("--text")();
  ctx.fillRect(Math.round(x), bbox.top, uPlot.pxRatio, bbox.height);
  ctx.restore();
}

/**
 * A rate is in effect until the next one, so the pointer selects the last point before it instead of the nearest point.
 * @type {uPlot.Cursor.DataIdxRefiner}
 */
function indexInEffect(chart, _series, nearest, time) {
  return chart.data[0][nearest] > time ? Math.max(nearest - 1, 0) : nearest;
}

/**
 * Returns the range of the rate axis, with a margin above and below the data.
 * @param {number | null} low
 * @param {number | null} high
 * @returns {uPlot.Range.MinMax}
 */
function paddedRange(low, high) {
  if (low === null || high === null) return [0, 1];
  // There is a minimum because a range close to a float's precision could not be divided into ticks.
  const minMargin = Math.abs(high) * (high === low ? 0.01 : 1e-6);
  const margin = Math.max((high - low) * 0.08, minMargin) || 1;
  return [low - margin, high + margin];
}

/** @param {number} tick */
function rateLabel(tick) {
  return tick.toLocaleString([], { maximumSignificantDigits: 9 });
}

/**
 * Estimates the rate axis's width in pixels from its longest label.
 * @type {uPlot.Axis.Size}
 */
const labelWidth = (_, labels) => 16 + 7 * Math.max(0, ...(labels ?? []).map((label) => label.length));

/** @type {uPlot.Axis.DynamicValues} */
function timeLabels(_chart, ticks, _axis, _space, step) {
  const format = timeFormat(step);
  return ticks.map((tick) => new Date(tick * 1000).toLocaleString([], format));
}

/**
 * @param {number} step the seconds between two ticks
 * @returns {Intl.DateTimeFormatOptions}
 */
function timeFormat(step) {
  const day = 86_400;
  if (step >= 360 * day) return { year: "numeric" };
  if (step >= 28 * day) return { month: "short", year: "numeric" };
  if (step >= day) return { month: "short", day: "numeric" };
  return { timeStyle: step >= 60 ? "short" : "medium", hourCycle: "h23" };
}
