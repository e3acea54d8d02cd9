// Fetching an image from the server, which has decoded it. studies/images/responses.py writes this format.

/** Rejects with an Error whose message is for the reader. */
export async function fetchImage(url, signal) {
  const lost = () => Promise.reject(new Error("The image could not be fetched. Check the connection."));
  const response = await fetch(url, { signal }).catch(lost);
  if (response.redirected) throw new Error("Your sign-in has expired. Reload the page to sign in again.");
  if (response.status === 422) throw new Error(`This image cannot be shown. ${await response.text()}`);
  if (!response.ok) throw new Error(`The server did not send the image (status ${response.status}).`);
  return unpack(new Uint8Array(await response.arrayBuffer().catch(lost)));
}

/** Fills the browser's cache. A failure is left for the viewer that needs the image to report. */
export async function prefetch(urls) {
  for (const url of urls) {
    await fetch(url, { priority: "low" }).then((response) => response.blob()).catch(() => {});
  }
}

function unpack(bytes) {
  const start = bytes.indexOf("\n".charCodeAt(0)) + 1;
  const header = JSON.parse(new TextDecoder().decode(bytes.subarray(0, start)));
  const count = header.rows * header.columns;
  const values = new Uint16Array(count);
  for (let i = 0, value = 0; i < count; i++) {
    const zigzag = bytes[start + i] | (bytes[start + count + i] << 8);
    values[i] = value = (value + ((zigzag >> 1) ^ -(zigzag & 1))) & 0xffff;
  }
  return { ...header, values };
}
