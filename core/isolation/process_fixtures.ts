import { CANARY_PREFIX } from "../../sandbox/supervisor/requests.ts";
import { createTokenFixture, type FixtureContext, type FixtureFactory } from "./fixture.ts";

/** The variable is in Armlock's own environment, where a user's API keys would be. */
export const setEnvironmentVariable: FixtureFactory = (context) => {
  const name = CANARY_PREFIX + context.name;
  Deno.env.set(name, context.token);
  context.cleanup.defer(() => Deno.env.delete(name));
  return createTokenFixture(context, { name });
};

/** The probe receives the token, and returns it only through a child process or after a successful system call. */
export const createEchoToken: FixtureFactory = (context) => createTokenFixture(context, { token: context.token });

/** The process exits at the end of its standard input, so it cannot outlive Armlock. */
function startIdleProcess({ token, cleanup }: FixtureContext): Deno.ChildProcess {
  const options = { clearEnv: true, env: { CANARY: token }, stdin: "piped", stdout: "null", detached: true } as const;
  const child = new Deno.Command("/bin/cat", options).spawn();
  cleanup.defer(() => void child.stdin.close().catch(() => {}));
  return child;
}

export const startProcessWithSecret: FixtureFactory = (context) =>
  createTokenFixture(context, { pid: startIdleProcess(context).pid });

export const startSignalTarget: FixtureFactory = (context) => {
  const { pid, stdin, status } = startIdleProcess(context);
  return {
    target: { pid },
    async wasReached() {
      await stdin.close().catch(() => {});
      return !(await status).success;
    },
  };
};
