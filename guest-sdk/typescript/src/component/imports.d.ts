/** What toolchain/worlds.wit imports. */

declare module "wasi:cli/stderr@0.2.0" {
  interface OutputStream {
    blockingWriteAndFlush(bytes: Uint8Array): void;
    [Symbol.dispose](): void;
  }
  const stderr: { getStderr(): OutputStream };
  export default stderr;
}

declare module "wasi:random/random@0.2.0" {
  const random: { getRandomBytes(length: bigint): Uint8Array };
  export default random;
}
