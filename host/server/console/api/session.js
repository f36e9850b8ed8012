/** @import { Me } from "./types.js" */

const TOKEN = "serac.token";

/** @type {Me | null} */
let me = null;

/** Who is signed in. All of it lives in the tab's `sessionStorage`, and ends with the tab. */
export const session = {
  token: () => sessionStorage.getItem(TOKEN),

  forgetToken: () => sessionStorage.removeItem(TOKEN),

  /** @type {(token: string, who: Me) => void} */
  begin(token, who) {
    sessionStorage.setItem(TOKEN, token);
    me = who;
  },

  /** Reloading also drops whatever the pages hold in memory. */
  end() {
    sessionStorage.clear();
    location.replace("/");
  },

  me() {
    if (me === null) throw new Error("Nobody is signed in.");
    return me;
  },

  isAdmin: () => me?.role === "admin",

  canWrite: () => me?.role === "write" || me?.role === "admin",

  /** @param {string} key */
  recall: (key) => sessionStorage.getItem(`serac.${me?.tenant}.${key}`),

  /** @param {string} key */
  forget: (key) => sessionStorage.removeItem(`serac.${me?.tenant}.${key}`),

  /** @type {(key: string, value: string) => void} */
  remember(key, value) {
    try {
      sessionStorage.setItem(`serac.${me?.tenant}.${key}`, value);
    } catch {
      // A draft that is too large to store is still on the screen.
    }
  },
};
