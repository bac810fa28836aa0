import { createHash } from "node:crypto";

/** Random choices that follow from a name alone. */
export class Dice {
  private readonly seed: string;
  private thrown = 0;

  constructor(seed: string) {
    this.seed = seed;
  }

  chance(probability: number): boolean {
    return this.next() < probability;
  }

  between(least: number, most: number): number {
    return least + Math.floor(this.next() * (most - least + 1));
  }

  pick<T>(choices: readonly T[]): T {
    return choices[this.between(0, choices.length - 1)]!;
  }

  private next(): number {
    return createHash("sha256").update(`${this.seed}/${this.thrown++}`).digest().readUInt32BE() / 2 ** 32;
  }
}
