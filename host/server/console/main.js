import { hasStatus, messageOf } from "./api/errors.js";
import { whoAmI } from "./api/routes.js";
import { session } from "./api/session.js";
import { showFrame } from "./shell/frame.js";
import { showSignIn } from "./shell/sign-in.js";
import { restoreTheme } from "./shell/theme.js";

/** @param {string} token */
async function signIn(token) {
  const me = await whoAmI(token).catch((/** @type {unknown} */ error) => {
    if (!hasStatus(error, 401)) throw error;
    session.forgetToken();
    throw new Error("The server does not know this token. It may be mistyped, have expired, or have been revoked.");
  });
  if (me.tenant === null) {
    throw new Error(
      "This is an operator's token, which manages tenants and cannot see their data. " +
        "Make a tenant's token with `serac token add --tenant NAME`, and sign in with that.",
    );
  }
  if (me.role === "upload" || me.role === "push") {
    throw new Error(
      `This token has the role ${me.role}, which cannot read. Sign in with a read, write or admin token.`,
    );
  }
  session.begin(token, me);
  showFrame();
}

restoreTheme();
const token = session.token();
if (token === null) showSignIn(signIn);
else signIn(token).catch((error) => showSignIn(signIn, messageOf(error)));
