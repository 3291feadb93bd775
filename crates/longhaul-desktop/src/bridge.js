// Runs in the window before the console does. `window.rs` is the other end.
/* global document, MutationObserver, window */
(() => {
  const send = (message) => window.ipc.postMessage(JSON.stringify(message));
  let picked = () => {};
  window.longhaulDesktop = {
    pickFolder: () =>
      new Promise((resolve) => {
        picked = resolve;
        send({ type: "pick_folder" });
      }),
    folderPicked: (path) => picked(path),
    notify: (title, body) => send({ type: "notify", title, body }),
  };
  // The console draws its navigation only once it is logged in.
  new MutationObserver((_, observer) => {
    if (!document.querySelector("nav")) return;
    observer.disconnect();
    send({ type: "ready" });
  }).observe(document, { childList: true, subtree: true });
})();
