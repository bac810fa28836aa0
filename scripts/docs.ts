// Writes the reference, and the role's defaults and argument specs, from the option tables.
import { join } from "node:path";
import { replaceFile, root } from "./packaging/files.ts";
import { reference } from "./packaging/reference.ts";
import { roleFiles } from "./packaging/role.ts";

const files = { "docs/reference.md": await reference(), ...(await roleFiles()) };
for (const [path, text] of Object.entries(files)) replaceFile(join(root, path), text);
