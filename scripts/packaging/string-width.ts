/** For yargs, in place of the package of this name, whose Unicode tables slow every start. Help is plain ASCII. */
export default (text: string): number => text.length;
