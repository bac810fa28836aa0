// Writes docs/reference.md from the option tables.
import { join } from "node:path";
import { replaceFile, root } from "./packaging/files.ts";
import { reference } from "./packaging/reference.ts";

replaceFile(join(root, "docs/reference.md"), await reference());
