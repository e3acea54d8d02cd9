// Sending a form to a server that may be away.

const RETRY_MS = 2000;
const PATIENCE_MS = 20_000;

export const pauseBeforeRetry = () => new Promise((resolve) => setTimeout(resolve, RETRY_MS));

/** The server's reply, or nothing where the request is worth sending again. A lapsed sign-in reloads the page. */
export async function post(url, body, refusal) {
  // The cookie and not the page, because signing in again in another tab changes the token.
  const token = document.cookie.match(/(?:^|; )csrftoken=([^;]+)/)?.[1] ?? "";
  // As for htmx, a lapsed sign-in is then answered with 401 and not with the sign-in page.
  const headers = { "X-CSRFToken": token, "HX-Request": "true" };
  try {
    const response = await fetch(url, { method: "POST", headers, body, signal: AbortSignal.timeout(PATIENCE_MS) });
    if (response.status >= 500) return undefined;
    if (response.headers.get("Content-Type") === "application/json") return await response.json();
    if (response.status !== 401 && token) return { problem: refusal };
  } catch {
    return undefined;
  }
  location.reload();
  return new Promise(() => {});
}
