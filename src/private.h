/* What the commands may use of the library's inside. It is not installed, and promises nothing from
 * one release to the next. hone.map exports those of its functions that the commands call. */
#ifndef HN_PRIVATE_H
#define HN_PRIVATE_H

#include "base/element.h"
#include "base/error.h"
#include "cache/store.h"
#include "device/device.h"
#include "device/stopwatch.h"
#include "problem/key.h"
#include "problem/problem.h"
#include "runtime/internal.h"
#include "search/statistics.h"
#include "tuner/trial_backend.h"
#include "tuner/tuner.h"
#include "verify/data_layout.h"
#include "verify/draw.h"
#include "verify/harness.h"

#endif
