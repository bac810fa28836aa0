import { operators } from "../operators/operators.ts";
import type { Gate } from "./gate.ts";

export const builtInGates: Gate[] = operators.flatMap(({ gate }) => gate ?? []);
