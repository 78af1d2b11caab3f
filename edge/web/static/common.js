export const pause = (milliseconds) => new Promise((resume) => setTimeout(resume, milliseconds));

export function element(tag, className = "", textContent = "") {
  return Object.assign(document.createElement(tag), { className, textContent });
}

// Always gives an object: the server's JSON with `ok`, or else `lines` that say what went wrong.
export async function ask(url, { headers, ...options } = {}) {
  try {
    const response = await fetch(url, { ...options, headers: { Accept: "application/json", ...headers } });
    if (response.status === 401) return { go: "/sign-in", lines: [] };
    return { ok: response.ok, ...(await response.json()) };
  } catch {
    return { ok: false, lines: ["The terminal does not answer."] };
  }
}
