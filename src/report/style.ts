import { Html } from "./html.ts";

export const style = new Html(`
:root { color-scheme: light dark;
  --page: #fff; --panel: #f6f8fa; --line: #d5dbe1; --ink: #1b232c; --soft: #59636e;
  --error: #b3261e; --error-tint: #fdeceb; --warning: #855700; --warning-tint: #fff5d9; --clear: #176b3a; --clear-tint: #e6f5eb; }
@media screen and (prefers-color-scheme: dark) { :root {
  --page: #11161c; --panel: #1a212a; --line: #35404c; --ink: #e4e9ee; --soft: #9ba7b4;
  --error: #ff9d94; --error-tint: #3c1c1b; --warning: #ecc258; --warning-tint: #352b10; --clear: #7bd69c; --clear-tint: #14301f; } }
* { box-sizing: border-box; }
body { margin: 0 auto; max-width: 72rem; padding: 2rem 1.5rem; background: var(--page); color: var(--ink);
  font: 15px/1.45 system-ui, sans-serif; overflow-wrap: anywhere; print-color-adjust: exact; }
.error { --tone: var(--error); --tint: var(--error-tint); }
.warning { --tone: var(--warning); --tint: var(--warning-tint); }
.clear { --tone: var(--clear); --tint: var(--clear-tint); }
.info { --tone: var(--soft); --tint: var(--panel); }
header { padding: 1rem 1.25rem; border-left: 6px solid var(--tone); border-radius: 6px; background: var(--tint); }
header p { margin: 0; color: var(--soft); }
h1 { margin: .1rem 0; color: var(--tone); font-size: 1.6rem; }
h2 { margin: 1.6rem 0 .6rem; font-size: 1.1rem; }
dl { display: flex; flex-wrap: wrap; gap: .5rem 2.25rem; margin: 1rem 0 0; }
dt, small, footer, thead th { color: var(--soft); font-size: .82rem; font-weight: 400; }
dd { margin: 0; font-weight: 600; overflow-wrap: anywhere; }
.wide { overflow-x: auto; }
table { width: 100%; border-collapse: collapse; }
th, td { padding: .35rem .6rem; border-bottom: 1px solid var(--line); text-align: left; vertical-align: top; }
td { min-width: 11rem; }
tbody th { width: 9rem; padding-top: .6rem; white-space: nowrap; }
tbody th small { margin-left: .3rem; }
.node { display: inline-block; margin: .12rem .3rem .12rem 0; padding: .12rem .55rem; border: 1px solid var(--tone);
  border-radius: 5px; background: var(--tint); color: inherit; text-decoration: none; }
.node small { color: var(--tone); }
a.node:hover, a.node:focus, article:target { outline: 2px solid var(--tone); }
article { margin: .55rem 0; padding: .6rem .9rem; border: 1px solid var(--line); border-left: 4px solid var(--tone);
  border-radius: 6px; break-inside: avoid; }
article h3 { margin: 0 0 .15rem; font-size: .95rem; }
article h3 code { margin-right: .5rem; padding: .1rem .4rem; border-radius: 4px; background: var(--tint); color: var(--tone); }
article p, details { margin: .1rem 0; }
article p b, summary { color: var(--soft); }
ul { margin: .2rem 0; columns: 22rem; }
footer { margin-top: 1.75rem; }
`);
