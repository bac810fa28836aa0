import { Html } from "./html.ts";

export const style = new Html(`
:root { color-scheme: light dark;
  --page: #fff; --panel: #f6f8fa; --line: #d5dbe1; --ink: #1b232c; --soft: #59636e;
  --error: #b3261e; --error-tint: #fdeceb; --warning: #855700; --warning-tint: #fff5d9; --clear: #176b3a; --clear-tint: #e6f5eb;
  --drain: #e69f00; --unmount: #b8c1ca; --upgrade: #1f6fb5; --verify: #7cc4ee; --settle: #1a9e77; }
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
h2 { margin: 1.6rem 0 .6rem; font-size: 1.1rem; break-after: avoid; }
section > p { margin: .3rem 0; }
dl { display: flex; flex-wrap: wrap; gap: .5rem 2.25rem; margin: 1rem 0 0; }
dt, small, footer, thead th { color: var(--soft); font-size: .82rem; font-weight: 400; }
dd { margin: 0; font-weight: 600; overflow-wrap: anywhere; }
.wide { overflow-x: auto; }
table { width: 100%; border-collapse: collapse; }
th, td { padding: .35rem .6rem; border-bottom: 1px solid var(--line); text-align: left; vertical-align: top; }
th, td { overflow-wrap: normal; font-variant-numeric: tabular-nums; }
tr { break-inside: avoid; }
tr[class] { background: var(--tint, none); }
tr[class] td:first-child { box-shadow: inset 3px 0 var(--tone, transparent); }
#waves .zone { min-width: 12.5rem; }
#waves .why { min-width: 10rem; }
#waves .time { white-space: nowrap; }
dl .line { flex-basis: 100%; }
pre { margin: .4rem 0; padding: .6rem .9rem; border-radius: 6px; background: var(--panel); font-size: .85rem; white-space: pre-wrap; }
#waves .aside { padding-top: .6rem; }
#nodes td { font-size: .88rem; }
#nodes td:not(:nth-child(2), [colspan]) { white-space: nowrap; }
tr:has(+ .more) td { padding-bottom: 0; border: 0; }
.more { break-before: avoid; }
.more td { padding-top: 0; }
#forecast table { min-width: 32rem; table-layout: fixed; }
#forecast th:first-child { width: 22%; }
#forecast .wide + .wide { margin-top: .8rem; }
.note { margin: .8rem 0 0; padding: .4rem .9rem; border-left: 4px solid var(--tone); border-radius: 6px; background: var(--tint); }
tbody th { width: 9rem; padding-top: .6rem; white-space: nowrap; }
tbody th small { margin-left: .3rem; }
.node { display: inline-block; margin: .12rem .3rem .12rem 0; padding: .12rem .55rem; border: 1px solid var(--tone);
  border-radius: 5px; background: var(--tint); color: inherit; text-decoration: none; }
.node small { color: var(--tone); white-space: nowrap; }
a.node:hover, a.node:focus, article:target { outline: 2px solid var(--tone); }
article { margin: .55rem 0; padding: .6rem .9rem; border: 1px solid var(--line); border-left: 4px solid var(--tone);
  border-radius: 6px; break-inside: avoid; }
article h3 { margin: 0 0 .15rem; font-size: .95rem; }
article h3 code { margin-right: .5rem; padding: .1rem .4rem; border-radius: 4px; background: var(--tint); color: var(--tone); }
article p { margin: .1rem 0; }
article p b { color: var(--soft); }
ul { margin: .2rem 0; columns: 22rem; font-size: .88rem; }
footer { margin-top: 1.75rem; }
.drain { background: var(--drain); } .unmount { background: var(--unmount); } .upgrade { background: var(--upgrade); }
.verify { background: var(--verify); } .settle { background: var(--settle); }
.legend { display: flex; flex-wrap: wrap; gap: .1rem 1.2rem; color: var(--soft); font-size: .82rem; }
.legend i { display: inline-block; width: .75rem; height: .75rem; margin-right: .35rem; border-radius: 2px; vertical-align: -1px; }
.timeline { --wave: 4.6rem; --name: min(var(--letters) * .5rem + 1rem, 22rem, 32vw); --time: 5.8rem; position: relative; min-width: 40rem; padding-top: 1.5rem; }
.ruler { position: absolute; inset: 1.3rem var(--time) 0 calc(var(--wave) + var(--name)); }
.ruler > span { position: absolute; top: 0; bottom: 0; border-left: 1px solid var(--line); }
.ruler > .break { border-left: 2px dashed var(--soft); }
.tick small { position: absolute; top: -1.25rem; transform: translateX(-50%); white-space: nowrap; }
.wave { display: grid; grid-template-columns: var(--wave) 1fr; align-items: center; padding: 2px 0; border-top: 1px solid var(--line); }
.wave > small { line-height: 1.1; white-space: nowrap; }
.lane { display: grid; grid-template-columns: var(--name) 1fr var(--time); align-items: center; font-size: .88rem; break-inside: avoid; }
.lane > small { color: var(--tone, var(--soft)); text-align: right; }
.track { position: relative; height: 14px; }
.thin .track { height: 2px; }
.track i { position: absolute; height: 100%; }
.track .stop { width: 4px; background: var(--error); }
.meter { display: flex; align-items: center; }
.meter span { flex: 0 0 6rem; white-space: nowrap; }
.meter i { height: .6rem; border-radius: 2px; }
.predicted { background: var(--unmount); } .happened { background: var(--upgrade); }
@page { margin: 14mm; }
@media print {
  body { max-width: none; padding: 0; font-size: 11px; }
  html { font-size: 12px; }
  .wide { overflow: visible; }
  #waves .zone { min-width: 0; }
  td small, .node, td:nth-child(2) { overflow-wrap: anywhere; }
  tbody th { width: auto; white-space: normal; }
  #waves tr { break-inside: auto; }
  article:has(ul) { break-inside: auto; }
}
`);
