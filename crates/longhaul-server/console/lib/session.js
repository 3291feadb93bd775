import { get, loginEnded, post } from "./api.js";
import { rewriteAddress } from "./router.js";
import { personal } from "./storage.js";
import { store } from "./store.js";

/** `null` until the server has answered. Setting it draws the whole console afresh. */
export const session = store(/** @type {Session | null} */ (null));

export const isAdmin = () => session.get()?.user?.admin ?? false;

/**
 * Whether a member has spent what the admin allows them for this month.
 * @param {User} user
 */
export const isOverBudget = ({ budget, spent }) =>
  spent.cost >= (budget.cost ?? Infinity) || spent.tokens >= (budget.tokens ?? Infinity);

export async function refreshSession() {
  /** @type {Session} */
  const fresh = await get("/session");
  // Whoever comes back finds the page as they left it.
  const isBack = fresh.user && fresh.user.id === session.get()?.user?.id;
  loginEnded.set(false);
  if (!isBack) session.set(fresh);
}

export async function logOut() {
  await post("/logout");
  rewriteAddress("#/");
  await refreshSession();
  // Last, because pages save their state as they close.
  personal.clear();
}
