// npm run test:fast [FILE…]: the build and the tests that need no server. Arguments go to vitest.
import { buildCollection } from "./run.ts";
import { finish } from "./tally.ts";
import { projects, vitest } from "./vitest.ts";

if (!(await buildCollection())) process.exit(1);
finish(await vitest([...projects("unit"), ...process.argv.slice(2)]));
