import { expect, test } from "vitest";
import { accountOf, tryCluster, verdictOn, withOperators } from "../../judge/trial.ts";

// Seeds whose outcome does not hang on where the scheduler first puts their pods. `npm run judge` tries 100.
const VERDICTS = { 2: "finished", 3: "finished", 4: "rightly refused", 5: "rightly refused" };

test("the plan, check mode and a real roll agree on random clusters", async () => {
  const trials = await withOperators(() => Promise.all(Object.keys(VERDICTS).map(Number).map(tryCluster)));

  const accounts = trials.map(accountOf).join("\n");
  expect(trials.map(verdictOn), accounts).toEqual(Object.values(VERDICTS));
  expect(trials.flatMap(({ disagreements }) => disagreements)).toEqual([]);
}, 240_000);
