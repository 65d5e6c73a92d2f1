// When a point was taken: see point_times.py.
#include "frames/cloud.cuh"

struct PointTimes {
  Column values;  // without data, the cloud has no times
  double first;
  float shares_per_tick;
  float overrun;
};

// How far through the sweep a point is. Only times of eight bytes need double, for their first digits.
DEVICE float share_of_sweep(const PointTimes& times, int point) {
  const Column& values = times.values;
  float ticks;
  if (values.datatype >= FLOAT64) ticks = read_any<double>(values, point) - times.first;
  else if (values.plain && values.datatype == INT32) ticks = float(read_plain<int>(values, point)) - float(times.first);
  else ticks = read_float(values, point) - float(times.first);
  return clamp(ticks * times.shares_per_tick, -times.overrun, 1 + times.overrun);
}
