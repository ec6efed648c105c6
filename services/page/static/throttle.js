// Throttling keeps a burst of changes from causing a burst of requests or redraws.

/** @param {number} ms */
export function sleep(ms) {
  return new Promise((resolve) => setTimeout(resolve, ms));
}

/**
 * Returns a function that runs work after a delay. Calls during the delay are served by the same run.
 * @param {number} delayMs
 * @param {() => unknown} work
 */
export function postpone(delayMs, work) {
  let timer = 0;
  return () => {
    timer ||= setTimeout(() => {
      timer = 0;
      work();
    }, delayMs);
  };
}

/**
 * Returns a function that requests a run of work. Runs never overlap, and a pause follows each one.
 * All the requests made during a run or its pause are served by one further run.
 * @param {number} pauseMs
 * @param {() => void | Promise<void>} work
 */
export function throttle(pauseMs, work) {
  let requested = false;
  let running = false;
  return async () => {
    requested = true;
    if (running) return;
    running = true;
    try {
      while (requested) {
        requested = false;
        await work();
        await sleep(pauseMs);
      }
    } finally {
      running = false;
    }
  };
}

/**
 * Runs work now, and again at intervals while the tab is visible.
 * @param {number} intervalMs
 * @param {() => Promise<void>} work
 * @returns a function that requests an extra run
 */
export function poll(intervalMs, work) {
  const run = throttle(100, work);
  setInterval(() => {
    if (!document.hidden) run();
  }, intervalMs);
  run();
  return run;
}
