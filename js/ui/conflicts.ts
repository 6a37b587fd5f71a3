import type { Shell } from "./shell";

/** Send a link. If it conflicts with earlier ones, offer the ways out; `done` runs once it holds. */
export async function link<Sections extends object>(
  app: Shell<Sections>,
  command: string,
  args: object,
  done = () => {},
  ways: string[] = [],
): Promise<null | undefined> {
  type Conflict = { cause: string; waysOut: Record<string, string> };
  const conflict = await app.act<Conflict | null>(command, { ...args, ways });
  if (conflict === null) done();
  if (!conflict) return conflict;
  const choices = Object.entries(conflict.waysOut).map(([way, label]) => ({
    label,
    choose: () => void link(app, command, args, done, [...ways, way]),
  }));
  app.notice.say(conflict.cause, choices);
}
