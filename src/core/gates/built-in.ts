import { operators } from "../operators/operators.ts";
import type { BuiltInGate } from "./gate.ts";

export const builtInGates: BuiltInGate[] = operators.flatMap(({ gate }) => gate ?? []);
