// The emergency stop. It imports nothing and needs no socket, so it works even if the rest of the page fails.

const RETRY_MS = 250;
const PATIENCE_MS = 2000;
const failure = document.getElementById("stop-failure");
let latest = 0;

function complain(why) {
  failure.hidden = !why || !document.getElementById("stopped").hidden; // The socket may have got it through.
  failure.textContent = why && `The stop has NOT been sent: ${why}. Stop the robot by hand.`;
}

async function stop() {
  const attempt = ++latest;
  dispatchEvent(new Event("emergency-stop")); // It goes by the socket too, which no request can hold up.
  while (attempt === latest) {
    try {
      const response = await fetch(`stop${location.search}`, {
        method: "POST",
        signal: AbortSignal.timeout(PATIENCE_MS),
      });
      return complain(response.ok ? "" : (await response.text()).replace(/\.$/, ""));
    } catch {
      if (attempt === latest) complain("the monitor does not answer");
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
  }
}

const button = document.getElementById("stop");
button.addEventListener("pointerdown", stop);
button.addEventListener("click", (event) => event.detail || stop()); // By keyboard or screen reader.
addEventListener("keydown", (event) => event.key === "Escape" && !event.repeat && stop(), true);
document.getElementById("release").addEventListener("click", () => {
  latest++;
  complain("");
});
