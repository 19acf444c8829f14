// Drafts stay with the tab, across pages and sign-ins, until their form has been accepted. A browser would restore
// fields by their position, which may be another task's by then, so the forms turn `autocomplete` off.

/** @typedef {HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement} Field */

const FIELDS = "textarea, select, input[name]:not([type=hidden], [type=password], [type=file])";

/** What a form sends, which may stand outside it. @param {HTMLFormElement} form @returns {Field[]} */
const sentBy = (form) => /** @type {Field[]} */ ([...form.elements].filter((each) => each.matches(FIELDS)));

/** @param {Element} within @returns {Field[]} */
export function fieldsOf(within) {
  const inside = /** @type {Field[]} */ ([...within.querySelectorAll(FIELDS)]);
  return within instanceof HTMLFormElement ? [...new Set([...inside, ...sentBy(within)])] : inside;
}

/** @param {Field} field @returns {boolean} */
export function isChanged(field) {
  if (field instanceof HTMLSelectElement) {
    const initial = [...field.options].findIndex((option) => option.defaultSelected);
    return field.selectedIndex !== Math.max(0, initial);
  }
  if (field instanceof HTMLInputElement && field.type === "checkbox") return field.checked !== field.defaultChecked;
  return field.value !== field.defaultValue;
}

/** @param {Element} element @returns {boolean} */
export const isInUse = (element) => element.matches(".refused, :has(.refused)") || fieldsOf(element).some(isChanged);

/** Tells a field from others of its name, wherever it stands. @param {Field} field @returns {string} */
export const keyOf = (field) =>
  `${field.name} ${field.type === "checkbox" ? field.value : (field.dataset.about ?? "")}`;

/** @param {Element} form @returns {string | null | undefined} */
export const versionOf = (form) => form.querySelector("[name=version]")?.getAttribute("value");

/** @param {string} id @returns {{version?: string, typed: Record<string, string>}} */
export const draftOf = (id) => JSON.parse(sessionStorage.getItem(`draft ${id}`) ?? '{"typed": {}}');

/** @param {HTMLFormElement} form */
export function saveDraft(form) {
  if (!form.id || form.method !== "post") return;
  // A field that only the page fills in, such as what a reply answers, belongs to whatever is typed beside it.
  const [chosen, written] = [true, false].map((is) => sentBy(form).filter((each) => each.matches("[readonly]") === is));
  const changed = written.filter(isChanged);
  const stateOf = (/** @type {Field} */ field) => (field.matches("[type=checkbox]:not(:checked)") ? "" : field.value);
  const typed = (changed.length > 0 ? [...changed, ...chosen] : []).map((field) => [keyOf(field), stateOf(field)]);
  if (form.id === "several") {
    // A filter may hide some of the selected cards.
    const shown = new Set(written.map(keyOf));
    typed.push(...Object.entries(draftOf(form.id).typed).filter(([key]) => !shown.has(key)));
  }
  const draft = { version: versionOf(form), typed: Object.fromEntries(typed) };
  sessionStorage.setItem(`draft ${form.id}`, JSON.stringify(draft));
}

/** @param {Field} field @param {string} value */
function fill(field, value) {
  if (field instanceof HTMLSelectElement && ![...field.options].some((each) => each.value === value)) return;
  if (field instanceof HTMLInputElement && field.type === "checkbox") field.checked = value !== "";
  else field.value = value;
  field.closest("details")?.setAttribute("open", "");
}

/** @param {HTMLFormElement} form */
export function restoreDraft(form) {
  const { version, typed } = draftOf(form.id);
  for (const field of sentBy(form)) if (keyOf(field) in typed && !isChanged(field)) fill(field, typed[keyOf(field)]);
  if (!version || version === versionOf(form)) return;
  if (form.matches(".refused")) {
    // The refusal has shown what changed.
    sessionStorage.setItem(`draft ${form.id}`, JSON.stringify({ version: versionOf(form), typed }));
  } else if (isInUse(form)) {
    form.querySelector("[name=version]")?.setAttribute("value", version);
    form.classList.add("outdated");
  }
}

/** Whether comments on the lines of this form's task are waiting to be sent. @param {HTMLFormElement} form @returns {boolean} */
export const passesOverComments = (form) =>
  form.id.startsWith("decide-") &&
  Object.keys(draftOf(form.id.replace("decide", "review")).typed).some((key) => key.startsWith("comment "));

/** @param {HTMLFormElement[]} forms */
export const noteAsSent = (forms) => sessionStorage.setItem("sent", JSON.stringify(forms.map((form) => form.id)));

// A page with a message is the answer to an accepted form.
if (document.getElementById("told")) {
  for (const id of JSON.parse(sessionStorage.getItem("sent") ?? "[]")) sessionStorage.removeItem(`draft ${id}`);
}
sessionStorage.removeItem("sent");

document.addEventListener("input", ({ target }) => {
  const { form } = /** @type {Field} */ (target);
  if (form) saveDraft(form);
});
