/** The author's mistake, which is shown without a stack. */
export class Failure extends Error {}

/**
 * Runs one step of a build. `serac build` shows what the step prints, and stops if it fails.
 * @param {() => Promise<void>} step
 */
export async function main(step) {
  try {
    await step();
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    console.error(error.message);
    process.exitCode = 1;
  }
}
