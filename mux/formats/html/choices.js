// What the two selectors offer.
//
// A metric is what the graph can be weighted by: { name, unit, series, isChargedToUserCode, sampleWeight }, with a
// Set of the ids of the series that it adds up. Some have a `comparison` with a second metric, their `reference`.
/* global formatShare, waitSplit, instructionsPerCycle, difference */
/* exported metricChoices, threadChoices */
"use strict";

function metricOf(name, parts) {
  const { unit, isChargedToUserCode, sampleWeight } = parts[0];
  return { name, unit, isChargedToUserCode, sampleWeight, series: new Set(parts.map(part => part.id)) };
}

// Returns lists of the items for which key(item) is the same, in order of appearance.
function groupBy(items, key) {
  const groups = new Map();
  for (const item of items)
    groups.set(key(item), groups.get(key(item)) || []).get(key(item)).push(item);
  return [...groups.values()];
}

// Returns the metrics of one event's series, the whole first. An event that takes no samples has its counts.
function eventMetrics(series) {
  const { name } = series[0], sampled = series.filter(({ part }) => part !== "counted");
  const whole = metricOf(name, sampled.length ? sampled : series);
  const waits = ["blocked", "runnable"].map(word => series.filter(({ part }) => part === word));
  if (!waits[0].length)
    return [whole];
  const [blocked, runnable] = waits.map(parts => metricOf(`${name}: ${parts[0].part}`, parts));
  return [{ ...whole, comparison: waitSplit, reference: runnable }, blocked, runnable];
}

// Counts that the samples of the group carry are exact, so they are preferred to the sum of periods.
function ipcMetrics(group) {
  const [cycles, instructions] = ["cycles", "instructions"].map(counter => {
    const candidates = group.filter(series => series.counter === counter && series.unit === "events");
    return candidates.find(({ part }) => part === "counted") || candidates[0];
  });
  return !cycles || !instructions ? [] : [{
    ...metricOf(`IPC: ${instructions.name} / ${cycles.name}`, [cycles]),
    comparison: instructionsPerCycle,
    reference: metricOf(instructions.name, [instructions]),
  }];
}

// The address and comparisons know a metric by its name, so those of the same name become NAME, NAME#2.
function profileMetrics(series) {
  const inOrder = [...series].sort((a, b) => a.event - b.event);
  const metrics = [...groupBy(inOrder, ({ event }) => event).flatMap(eventMetrics),
    ...groupBy(inOrder, ({ leader }) => leader).flatMap(ipcMetrics)];
  for (const namesakes of groupBy(metrics, ({ name }) => name))
    namesakes.slice(1).forEach((metric, i) => metric.name += `#${i + 2}`);
  return metrics;
}

// An event may have had other modifiers before, so each old metric also gets the name that it would have now.
function olderMetrics(series) {
  const renamed = profileMetrics(series.map(one => ({ ...one, name: one.newName })));
  return profileMetrics(series).map((metric, i) => ({ ...metric, newName: renamed[i].name }));
}

const areComparable = (older, newer) => older.newName === newer.name && older.unit === newer.unit;

// What has vanished has no width in the newer profile, so the widths of either can be chosen.
function comparedMetrics(newer, older) {
  if (!older)
    return [{ ...newer, name: `${newer.name} (nothing to compare with)` }];
  return newer.comparison === instructionsPerCycle ? [newer, { ...older, name: `${older.name} (before)` }] : [
    { ...newer, comparison: difference(older, newer, false), reference: older },
    { ...older, name: `${older.name} (before)`, comparison: difference(older, newer, true), reference: newer },
  ];
}

function metricChoices(profile) {
  const newer = profileMetrics(profile.series.filter(({ isOld }) => !isOld));
  if (!profile.old)
    return newer;
  const older = olderMetrics(profile.series.filter(({ isOld }) => isOld));
  const gone = older.filter(before => !newer.some(now => areComparable(before, now)));
  return [...newer.flatMap(now => comparedMetrics(now, older.find(before => areComparable(before, now)))),
    ...gone.map(metric => ({ ...metric, name: `${metric.name} (before only)` }))];
}

// Returns { label, key, threads } for everything, then each process and its threads, the heaviest first.
function threadChoices(profile, metric) {
  const { cells } = profile, weights = new Float64Array(profile.threads.length);
  for (let i = 0; i < cells.length; i++)
    if (metric.series.has(cells.series[i]))
      weights[cells.thread[i]] += cells.weight[i];
  const weightOf = threads => threads.reduce((sum, thread) => sum + weights[thread.id], 0);
  const sum = weightOf(profile.threads);
  const choice = (name, id, key, threads) => ({
    label: `${name}${id < 0 ? "" : ` ${id}`} (${formatShare(weightOf(threads), sum)})`,
    key,
    threads: new Set(threads.map(thread => thread.id)),
  });
  const processKey = ({ process, pid }) => `${process} ${pid}`;
  const threadChoice = one =>
    choice(`\u00a0\u00a0\u00a0${one.name}`, one.tid, `${processKey(one)} ${one.name} ${one.tid}`, [one]);
  const processes = groupBy([...profile.threads].sort((a, b) => weights[b.id] - weights[a.id]), processKey);
  const choices = processes.sort((a, b) => weightOf(b) - weightOf(a)).flatMap(threads => [
    choice(threads[0].process, threads[0].pid, processKey(threads[0]), threads),
    ...threads.length > 1 ? threads.map(threadChoice) : [],
  ]);
  return [{ label: "All", key: "", threads: null }, ...choices];
}
