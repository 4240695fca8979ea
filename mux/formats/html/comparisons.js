// The ways in which a weight is set beside a second one of the same stacks, its reference. Each has:
//   title                       the heading of its column
//   value(weight, reference)    what that column sorts by
//   text(weight, reference)     what it shows
//   describe(weight, reference) the same in words, for a box
// One that colours the graph also has verdict(weight, reference, selection), from -1 for better to 1 for worse,
// and a `legend` with a word for each of -1, 0 and 1.
/* global formatAmount, describeAmount */
/* exported waitSplit, instructionsPerCycle, difference */
"use strict";

// Chance seldom moves a weight by more than this many standard deviations.
const NOISE_DEVIATIONS = 3;

// The weight is off-CPU time, and the reference the part of it in which the thread waited only for a CPU.
const waitSplit = {
  title: "Runnable",
  value: (weight, runnable) => runnable,
  text: (weight, runnable) => formatAmount(runnable, "ns"),
  describe: (weight, runnable) =>
    `${formatAmount(weight - runnable, "ns")} blocked, ${formatAmount(runnable, "ns")} runnable`,
};

// The weight is cycles. The colours are fullest at half and at twice the IPC of the whole selection.
const instructionsPerCycle = {
  title: "IPC",
  legend: ["higher IPC", "average", "lower IPC"],
  value: (cycles, instructions) => cycles ? instructions / cycles : -1,
  text: (cycles, instructions) => cycles ? (instructions / cycles).toFixed(2) : "\u2013",
  describe: (cycles, instructions) => `IPC ${instructionsPerCycle.text(cycles, instructions)}`,
  verdict(cycles, instructions, { sum, reference }) {
    const doublings = Math.log2(reference.sum / sum * cycles / instructions);
    return Math.abs(doublings) > 0.1 ? Math.max(-1, Math.min(1, doublings)) : 0;
  },
};

// The weight is that of the newer profile or, with isOldShown, of the older. Each side is a metric.
function difference(older, newer, isOldShown) {
  const sides = (weight, reference) => isOldShown ? [weight, reference] : [reference, weight];
  // A count of samples varies from run to run by about its square root. report/diff.c says why it is
  // reckoned both ways.
  const change = (...weights) => {
    const [before, after] = sides(...weights);
    const deviation = Math.sqrt(Math.max(before * older.sampleWeight + after * newer.sampleWeight,
      after * older.sampleWeight + before * newer.sampleWeight));
    return Math.abs(after - before) > NOISE_DEVIATIONS * deviation ? after - before : 0;
  };
  const signed = amount => (amount > 0 ? "+" : "\u2212") + formatAmount(Math.abs(amount), newer.unit);
  const text = (...weights) => change(...weights) ? signed(change(...weights)) : "within noise";
  return {
    title: "Change",
    legend: ["less", "within noise", "more"],
    isLeading: true, // Its column comes first, and has rows for what only the reference holds.
    value: (...weights) => Math.abs(change(...weights)),
    text,
    describe(...weights) {
      const [before, after] = sides(...weights);
      return `${text(...weights)}, from ${formatAmount(before, newer.unit)} to ${describeAmount(after, newer.unit)}`;
    },
    verdict: (weight, reference) => change(weight, reference) / Math.max(weight, reference),
  };
}
