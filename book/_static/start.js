// A site that was built without site_url takes its address from the browser.
(() => {
  const siteUrl = new URL("..", document.currentScript.src).href.replace(/\/$/, "");

  for (const block of document.querySelectorAll("#get-started pre")) {
    block.textContent = block.textContent.replaceAll("SITE_URL", () => siteUrl);
  }

  // A notebook's source is JSON, inside a data URL.
  const encodeSource = (source) => encodeURIComponent(JSON.stringify(source).slice(1, -1));
  for (const link of document.querySelectorAll('.ldf-downloads a[href^="data:"]')) {
    const href = link.getAttribute("href");
    link.href = href.replace(encodeSource('site_url=""'), encodeSource(`site_url="${siteUrl}"`));
  }
})();
