// Modal dialogs with a form.

import { find } from "./dom.js";

/**
 * Opens a dialog and runs onSubmit when its form is submitted. If onSubmit throws
 * an error, the dialog stays open and shows the error.
 * @param {string} selector
 * @param {() => unknown} onSubmit
 * @param {string} [initialError] an error to show when the dialog opens
 * @returns {Promise<boolean>} resolves when the dialog closes, to true if onSubmit succeeded
 */
export function openDialog(selector, onSubmit, initialError = "") {
  const dialog = find(selector, HTMLDialogElement);
  const errorText = find(".error", HTMLElement, dialog);
  const submit = find("button:not([type])", HTMLElement, dialog);
  let closed = false;
  errorText.textContent = initialError;
  submit.ariaDisabled = null;
  find("button[type=button]", HTMLElement, dialog).onclick = () => dialog.close();
  find("form", HTMLFormElement, dialog).onsubmit = async (event) => {
    event.preventDefault();
    if (submit.ariaDisabled) return;
    errorText.textContent = "";
    submit.ariaDisabled = "true"; // Unlike the disabled attribute, this lets the button keep the focus.
    try {
      await onSubmit();
      if (!closed) dialog.close("done");
    } catch (error) {
      if (closed) return;
      errorText.textContent = /** @type {Error} */ (error).message;
      submit.ariaDisabled = null;
    }
  };
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      if (dialog.open) return; // This event is from an earlier use of the same dialog.
      closed = true;
      resolve(dialog.returnValue === "done");
    };
  });
}
