import { cloudNativePgGate, eckGate, longhornGate, rookCephGate, strimziGate } from "../operators/gates.ts";
import type { Gate } from "./gate.ts";

export const builtInGates: Gate[] = [rookCephGate, longhornGate, cloudNativePgGate, strimziGate, eckGate];
