// Tells the server that somebody is at the page, and covers the page once the session has ended. The page stays
// underneath, so nothing that was typed is lost: its user signs in again in another tab, and goes on.

const REPORTS_PER_TIME_OUT = 10;
const RECHECK_MS = 2000;
const LONGEST_WAIT_MS = 60_000;

const cover = document.querySelector("#signed-out");
const csrfToken = () => document.cookie.match(/(?:^|; )csrftoken=([^;]+)/)?.[1] ?? "";

let timeOutMs = 0;
let deadline = Infinity;
let reported = Date.now();
let timer;

async function ask(method = "GET") {
  const headers = { "HX-Request": "true", "X-CSRFToken": csrfToken() };
  const response = await fetch(cover.dataset.url, { method, headers }).catch(() => undefined);
  if (response?.ok) {
    const { user, seconds, whole } = await response.json();
    if (String(user) !== cover.dataset.user) return location.replace("/");
    timeOutMs = whole * 1000;
    deadline = Date.now() + seconds * 1000;
    uncover();
  } else if (response?.status === 401 || Date.now() > deadline) {
    coverUp();
  }
  clearTimeout(timer);
  if (cover.open && document.hidden) return; // It asks again when it is looked at.
  timer = setTimeout(ask, Math.min(Math.max(deadline - Date.now(), RECHECK_MS), LONGEST_WAIT_MS));
}

function coverUp() {
  deadline = 0;
  if (!cover.open) cover.showModal();
  document.documentElement.classList.add("signed-out");
}

function uncover() {
  if (!document.documentElement.classList.contains("signed-out")) return;
  document.documentElement.classList.remove("signed-out");
  cover.close();
}

function onActivity(event) {
  if (cover.open) return event.stopImmediatePropagation(); // No key may answer the case underneath.
  if (Date.now() - reported < timeOutMs / REPORTS_PER_TIME_OUT) return;
  reported = Date.now();
  ask("POST");
}

for (const type of ["keydown", "pointerdown", "pointermove", "wheel"]) {
  addEventListener(type, onActivity, { capture: true, passive: true });
}
document.addEventListener("visibilitychange", () => document.hidden || ask());
cover.addEventListener("close", () => deadline === 0 && coverUp());

// Signing in changes the token that the page came with.
addEventListener("formdata", ({ formData }) => {
  if (formData.has("csrfmiddlewaretoken") && csrfToken()) formData.set("csrfmiddlewaretoken", csrfToken());
}, { capture: true });

document.addEventListener("htmx:configRequest", (event) => {
  const { detail } = event;
  const isUnattended = detail.elt.matches('[hx-trigger*="every"]') && !detail.triggeringEvent;
  if (isUnattended && cover.open) return event.preventDefault();
  if (csrfToken()) detail.headers["X-CSRFToken"] = csrfToken();
  if ("csrfmiddlewaretoken" in detail.parameters && csrfToken()) detail.parameters.csrfmiddlewaretoken = csrfToken();
  if (isUnattended) detail.headers["X-Unattended"] = "1";
});

document.addEventListener("htmx:beforeOnLoad", (event) => {
  if (event.detail.xhr.status !== 401) return;
  event.preventDefault(); // htmx would leave for the sign-in page.
  ask();
});

if (document.querySelector("#resumed")) close();
ask();
