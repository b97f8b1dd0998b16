// Calls to the server. A refusal becomes an Error with the server's words and the status.

export async function call(method, path, body) {
  const isFile = body instanceof Blob;
  let response;
  try {
    response = await fetch(`api/${path}`, { method, body: isFile ? body : JSON.stringify(body) });
  } catch {
    throw new Error("The server does not answer. Is garbage serve still running?");
  }
  const answer = await response.json().catch(() => ({ error: response.statusText }));
  if (!response.ok) throw Object.assign(new Error(answer.error), { status: response.status });
  return answer;
}
