// Writes the library's type declarations to dist/types, whole: its users have none of our dependencies.
import { readFileSync, rmSync } from "node:fs";
import { join, posix, relative } from "node:path";
import ts from "typescript";
import { replaceFile, root } from "./packaging/files.ts";

const CLIENT = "@kubernetes/client-node";
const target = join(root, "dist/types");

/** By path under src/, without the extension. */
function emitDeclarations(): Map<string, string> {
  const config = ts.readConfigFile(join(root, "tsconfig.json"), ts.sys.readFile).config as object;
  const { options } = ts.parseJsonConfigFileContent(config, ts.sys, root);
  const emitting = { noEmit: false, noCheck: true, declaration: true, emitDeclarationOnly: true };
  const emitted = new Map<string, string>();
  ts.createProgram([join(root, "src/index.ts")], { ...options, ...emitting }).emit(undefined, (path, text) =>
    emitted.set(
      relative(join(root, "src"), path)
        .replaceAll("\\", "/")
        .replace(/\.d\.ts$/, ""),
      text,
    ),
  );
  return emitted;
}

/** The texts of `starts` and of all that they import by relative paths. */
function closureOf(starts: string[], read: (stem: string) => string): Map<string, string> {
  const texts = new Map<string, string>();
  const stems = new Set(starts);
  for (const stem of stems) {
    const text = read(stem);
    texts.set(stem, text);
    for (const { fileName } of ts.preProcessFile(text).importedFiles) {
      if (fileName.startsWith("."))
        stems.add(posix.join(posix.dirname(stem), fileName).replace(/\.[jt]s$/, ""));
    }
  }
  return texts;
}

const emitted = emitDeclarations();
const own = closureOf(["index"], (stem) => emitted.get(stem) ?? "");

const client = join(root, "node_modules", CLIENT);
const used = [...[...own.values()].join().matchAll(/\bk8s\.(\w+)/g)].map(([, name]) => name);
// The client's types.d.ts takes V1ListMeta from api.d.ts, which would bring in all of its thousand classes.
const readModel = (stem: string): string =>
  stem === "api" ? "" : readFileSync(join(client, "dist", `${stem}.d.ts`), "utf8");
const stems = [...used, "V1ListMeta"].map((name) => `gen/models/${name}`);
const models = [...closureOf(stems, readModel).values()];
const statements = models
  .flatMap((text) => {
    const file = ts.createSourceFile("model.d.ts", text, ts.ScriptTarget.Latest);
    const declarations = file.statements.filter((statement) => !ts.isImportDeclaration(statement));
    const printer = ts.createPrinter({ removeComments: true });
    return declarations.map((node) => printer.printNode(ts.EmitHint.Unspecified, node, file));
  })
  .join("\n");

rmSync(target, { recursive: true, force: true });
replaceFile(
  join(target, "kubernetes.d.ts"),
  `// From ${CLIENT}, under the Apache License, version 2.0.\n${statements}\n`,
);
// The declarations describe a CommonJS bundle, which both `import` and `require` can load.
replaceFile(join(target, "package.json"), '{ "type": "commonjs" }\n');
for (const [stem, text] of own) {
  const kubernetes = `./${posix.relative(posix.dirname(stem), "kubernetes")}.js`;
  const standalone = text
    .replaceAll(CLIENT, kubernetes)
    .replaceAll("NodeJS.ProcessEnv", "Record<string, string | undefined>")
    .replace(/("\.[^"]*)\.ts"/g, '$1.js"');
  replaceFile(join(target, `${stem}.d.ts`), standalone);
}
