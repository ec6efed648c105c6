// Modal dialogs with a form.

import { find } from "./dom.js";

/** An error that the user may overrule. The dialog shows a button for that beside the message. */
export class Objection extends Error {
  /**
   * @param {string} message
   * @param {string} label the button's text
   * @param {() => unknown} overrule
   */
  constructor(message, label, overrule) {
    super(message);
    this.label = label;
    this.overrule = overrule;
  }
}

/**
 * Opens a dialog and runs onSubmit when its form is submitted. If onSubmit throws an error, the dialog stays open and shows it.
 * A request that has been sent cannot be taken back, so the dialog cannot be closed until onSubmit has ended.
 * @param {string} selector
 * @param {() => unknown} onSubmit
 * @param {string} [initialError] an error to show when the dialog opens
 * @returns {Promise<boolean>} resolves when the dialog closes, to true if onSubmit succeeded
 */
export function openDialog(selector, onSubmit, initialError = "") {
  const dialog = find(selector, HTMLDialogElement);
  const form = find("form", HTMLFormElement, dialog);
  const errorText = find(".error", HTMLElement, dialog);
  const overrule = find(".overrule", HTMLElement, dialog);
  let busy = false;

  const setBusy = (/** @type {boolean} */ value) => {
    busy = value;
    find(".progress", HTMLElement, dialog).textContent = busy ? "Sending… This can no longer be cancelled." : "";
    // Unlike the disabled attribute, this lets a button keep the focus.
    for (const button of dialog.querySelectorAll("button")) button.ariaDisabled = String(busy);
  };
  const showError = (/** @type {Error} */ error) => {
    errorText.textContent = error.message;
    if (overrule === document.activeElement) find(".cancel", HTMLElement, dialog).focus(); // A second Enter must not overrule the next one.
    overrule.hidden = !(error instanceof Objection);
    if (!(error instanceof Objection)) return;
    overrule.textContent = error.label;
    overrule.onclick = () => run(error.overrule);
  };
  const run = async (/** @type {() => unknown} */ action) => {
    if (busy) return;
    errorText.textContent = "";
    setBusy(true);
    try {
      await action();
      dialog.close("done");
    } catch (error) {
      showError(/** @type {Error} */ (error));
    }
    setBusy(false);
  };

  form.onsubmit = (event) => {
    event.preventDefault();
    run(onSubmit);
  };
  form.oninput = () => showError(new Error("")); // An objection was to the values as they were.
  find(".cancel", HTMLElement, dialog).onclick = () => {
    if (!busy) dialog.close();
  };
  dialog.oncancel = (event) => {
    if (busy) event.preventDefault();
  };
  showError(new Error(initialError));
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      if (dialog.open) return; // This event is from an earlier use of the same dialog.
      if (busy) return dialog.showModal(); // Browsers let a page refuse only the first Esc.
      resolve(dialog.returnValue === "done");
    };
  });
}
