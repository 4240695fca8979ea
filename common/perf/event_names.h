// The names that perf gives to events whose recording has none for them.
#pragma once

struct recording;

void name_unnamed_events(struct recording *recording);
