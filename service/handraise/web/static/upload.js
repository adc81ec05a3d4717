// Shows how far a large upload has got. Without it, the form is sent as usual.
"use strict";

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (!("upload" in form.dataset)) return;
  event.preventDefault();
  const [meter, button] = [form.querySelector(".progress"), form.querySelector("button")];
  const [label, bar] = meter.children;
  const fail = (message) => {
    label.textContent = message;
    bar.hidden = true;
    button.disabled = false;
  };
  const request = new XMLHttpRequest();
  request.upload.onprogress = ({ loaded, total }) => Object.assign(bar, { max: total, value: loaded });
  request.upload.onload = () => {
    label.textContent = "Reading the file";
    bar.removeAttribute("value");
  };
  request.onerror = () => fail("The upload broke off. Check that the file is under 2 GB, and try again.");
  request.onload = () => {
    if (request.status === 200) location.assign(request.responseURL);
    else if (request.status === 413) fail("The file is larger than this server takes. Upload it in parts.");
    else fail(`The upload failed (HTTP ${request.status}). Reload the page and try again.`);
  };
  request.open("POST", form.action);
  // Only the address that the server redirects to is wanted, so it need not build the page.
  request.setRequestHeader("X-Poll", "1");
  request.send(new FormData(form));
  label.textContent = "Uploading";
  meter.hidden = bar.hidden = false;
  button.disabled = true;
});
