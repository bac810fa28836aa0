// npm run test:fast [FILE…]: the build and the tests that need no server. Arguments go to vitest.
import { installPrograms } from "../test/sandbox/programs.ts";
import { buildCollection } from "./run.ts";
import { finish } from "./tally.ts";
import { projects, vitest } from "./vitest.ts";

const [isBuilt] = await Promise.all([buildCollection(), installPrograms()]);
if (!isBuilt) process.exit(1);
finish(await vitest([...projects("unit"), ...process.argv.slice(2)]));
