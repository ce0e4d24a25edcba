// A file chooser that sends its file one chunk at a time, as the kernel requests them.

function render({ model, el }) {
  el.classList.add("pregpu-file-input");
  el.innerHTML = `<input type="file" hidden>
    <button class="jupyter-button"></button>
    <span role="status"></span>
    <button class="jupyter-button">Remove</button>`;
  const [input, chooseButton, status, removeButton] = el.children;
  const label = model.get("label");
  input.accept = model.get("accept");
  input.ariaLabel = `${label} file`;
  chooseButton.textContent = label;
  removeButton.ariaLabel = `Remove ${label.toLowerCase()}`;
  let upload = null;

  function showStatus() {
    status.textContent = model.get("status") || "No file";
    removeButton.style.display = model.get("status") ? "" : "none";
  }

  async function sendChunk({ id, start, stop }) {
    if (id !== upload?.id) return; // another view's upload, or a superseded one
    try {
      const chunk = await upload.file.slice(start, stop).arrayBuffer();
      model.send({ event: "chunk", id }, undefined, [chunk]);
    } catch (error) {
      model.send({ event: "error", id, message: error.message });
    }
  }

  chooseButton.onclick = () => input.click();
  removeButton.onclick = () => model.send({ event: "remove" });
  input.onchange = () => {
    const [file] = input.files;
    if (!file) return;
    upload = { id: String(Math.random()), file };
    status.textContent = `${file.name}: waiting for the kernel`;
    model.send({ event: "start", id: upload.id, name: file.name, size: file.size });
    input.value = ""; // or choosing the same path again would fire no event
  };
  model.on("change:status", showStatus);
  model.on("msg:custom", sendChunk);
  showStatus();
}

export default { render };
