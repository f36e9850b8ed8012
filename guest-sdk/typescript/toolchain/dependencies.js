import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";

import { Failure } from "./failure.js";

/** npm would spoil the node_modules of these. */
const OTHER_LOCKS = ["pnpm-lock.yaml", "yarn.lock", "bun.lock", "bun.lockb"];

/** Brings node_modules in line with package-lock.json, and runs no package's code. */
export function installDependencies() {
  if (OTHER_LOCKS.some((name) => existsSync(name))) return;
  // A package's types are often among the devDependencies.
  const options = ["--ignore-scripts", "--include=dev", "--no-audit", "--no-fund", "--loglevel=error"];
  // Some versions of npm run the scripts of a package from git in any case.
  const env = { ...process.env, npm_config_allow_git: "none", npm_config_git: "false" };
  const shell = process.platform === "win32";
  const { error, status, stdout, stderr } = spawnSync("npm", ["install", ...options], { env, shell, encoding: "utf8" });
  if (error) throw new Failure(`cannot run npm: ${error.message}`);
  if (status !== 0) {
    const advice = /\bgit\b/.test(stderr) ? "; a package from git is not allowed, since it could run scripts" : "";
    throw new Failure(`${stdout}${stderr}npm could not install the dependencies${advice}`);
  }
}
