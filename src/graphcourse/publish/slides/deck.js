// Fonts differ between machines, so each slide is measured here and given the largest size that fits.
function fit(sheet) {
  const wrapped = (pre) => {
    pre.style.whiteSpace = "pre";
    const unwrapped = pre.offsetHeight;
    pre.style.whiteSpace = "";
    return pre.offsetHeight > unwrapped;
  };
  // Output that would wrap even at the smallest good size is no reason to shrink the code.
  sheet.style.setProperty("--scale", 0.92);
  const unbroken = [...sheet.querySelectorAll("pre")].filter(
    (pre) => pre.matches(".code") || !wrapped(pre),
  );
  const overflows = (scale) =>
    sheet.scrollHeight > sheet.clientHeight ||
    sheet.scrollWidth > sheet.clientWidth ||
    (scale > 92 && unbroken.some(wrapped));
  const largest = sheet.querySelector("figure") ? 100 : 120;
  for (let scale = largest; scale >= 60; scale -= 4) {
    sheet.style.setProperty("--scale", scale / 100);
    if (!overflows(scale)) break;
  }
}

// reveal.js hides the slides that are far away, so a copy is measured in their place.
for (const sheet of document.querySelectorAll(".sheet")) {
  const copy = document.body.appendChild(sheet.cloneNode(true));
  fit(copy);
  sheet.style.cssText = copy.style.cssText;
  copy.remove();
}

Reveal.initialize({
  width: 1280,
  height: 720,
  margin: 0,
  center: false,
  hash: true,
  controls: false,
  slideNumber: "c/t",
  transition: "none",
  scrollActivationWidth: null,
  pdfSeparateFragments: false,
  pdfMaxPagesPerSlide: 1,
  pdfPageHeightOffset: 0,
  plugins: [RevealNotes],
});

Reveal.addKeyBinding({ keyCode: 80, key: "P", description: "Print view" }, () => {
  location.search = Reveal.isPrintView() ? "" : "?print-pdf";
});
