// Download links for the result files, and the report in a frame.

// Return the Jupyter server's base URL if it serves the book's chapters, and otherwise null.
async function findBookServer() {
  const config = document.getElementById("jupyter-config-data");
  if (!config) return null;
  const { baseUrl } = JSON.parse(config.textContent);
  const response = await fetch(`${baseUrl}api/contents/chapters/toolbox?content=0`).catch(() => null);
  return response?.ok ? baseUrl : null;
}

// Return `report` with its links under `baseUrl`, or as plain text if that is null.
function resolveLinks(report, baseUrl) {
  const page = new DOMParser().parseFromString(report, "text/html");
  for (const link of page.querySelectorAll("a[href^='/']")) {
    if (baseUrl === null) link.replaceWith(...link.childNodes);
    else link.setAttribute("href", baseUrl + link.getAttribute("href").slice(1));
  }
  return `<!doctype html>${page.documentElement.outerHTML}`;
}

async function render({ model, el }) {
  el.classList.add("pregpu-result-view");
  el.innerHTML = `<p></p><iframe title="The bake-off's report"></iframe>`;
  const [downloads, frame] = el.children;
  const baseUrl = await findBookServer();

  function releaseDownloads() {
    for (const link of downloads.children) URL.revokeObjectURL(link.href);
  }

  function showDownloads() {
    releaseDownloads();
    const links = Object.entries(model.get("files")).map(([name, content]) =>
      Object.assign(document.createElement("a"), {
        href: URL.createObjectURL(new Blob([content], { type: "application/octet-stream" })),
        download: name,
        textContent: name,
      }),
    );
    downloads.replaceChildren(links.length ? "Download:" : "", ...links);
  }

  function showReport() {
    frame.hidden = !model.get("report");
    frame.srcdoc = resolveLinks(model.get("report"), baseUrl);
  }

  model.on("change:files", showDownloads);
  model.on("change:report", showReport);
  showDownloads();
  showReport();
  return releaseDownloads;
}

export default { render };
