import { go } from "./router.js";

/** Browsers offer notifications only on HTTPS and on localhost. */
export function notificationState() {
  if (window.longhaulDesktop) return "granted";
  return "Notification" in window && isSecureContext ? Notification.permission : "unsupported";
}

/**
 * @param {{title: string, body: string, tag: string, href: string}} message `tag` keeps several windows from repeating it.
 */
export function notify({ title, body, tag, href }) {
  if (window.longhaulDesktop) return window.longhaulDesktop.notify(title, body);
  if (notificationState() !== "granted") return;
  try {
    new Notification(title, { body, tag, icon: "/console/icon.svg" }).addEventListener("click", () => {
      window.focus();
      go(href);
    });
  } catch {
    // Chrome on Android shows notifications only for a service worker. The count in the title remains.
  }
}
