// Whether stacks can be copied with BPF here. It finds out by trying, in well under a millisecond.
#pragma once

#include "common/system/finding.h"

bool bpf_access_probe(struct system_finding *finding);
