// Registers two samples by a level shift, with a whole block: the counterpart of registration.py.
#include "lidar/objects/measure/samples.cuh"

// The filled places first.
class Sample {
 public:
  float3 points[SAMPLES];
  int count;

  // By one warp.
  DEVICE void load(const Keyframe& frame, int object) {
    int filled = 0;
    for (int place : Range(lane(), SAMPLES, WARP)) {
      const float3 p = sample_at(frame, object, place);
      const u32 lanes = __ballot_sync(WHOLE_WARP, exists(p));
      if (exists(p)) points[filled + __popc(lanes & ((1u << lane()) - 1))] = p;
      filled += __popc(lanes);
    }
    if (lane() == 0) count = filled;
  }
};

class Fit {
 public:
  float2 shift, step;  // towards a better one
  float misfit;

  DEVICE Fit(const Sample& now, const Sample& then, float softness, float2 shift) : shift(shift) {
    static_assert(THREADS == 4 * QUERIES);  // two threads share each query of either sample
    const bool backwards = threadIdx.x < 2 * QUERIES;
    const Sample &asking = backwards ? now : then, &answering = backwards ? then : now;
    const int query = threadIdx.x / 2 % QUERIES, half = threadIdx.x % 2;
    const float sign = backwards ? 1 : -1;
    const float3 p = asking.points[min(query, asking.count - 1)] - float3{sign * shift.x, sign * shift.y, 0};

    u64 nearest = ~u64(0);
    for (int i : Range(half, answering.count, 2))
      nearest = min(nearest, pack_key(__float_as_int(squared_length(p - answering.points[i])), i));
    nearest = min(nearest, __shfl_xor_sync(WHOLE_WARP, nearest, 1));
    const float3 offset = p - answering.points[key_minor(nearest)];
    const float fit = half || query >= asking.count ? 0 : 1 / (1 + squared_length(offset) / (softness * softness));

    float sums[] = {fit, fit * fit, sign * fit * fit * offset.x, sign * fit * fit * offset.y};
    block_sums(sums);
    misfit = 1 - sums[0] / (min(now.count, QUERIES) + min(then.count, QUERIES));
    step = {sums[2] / (sums[1] + 1e-12f), sums[3] / (sums[1] + 1e-12f)};
  }
};

DEVICE Fit refined(const Sample& now, const Sample& then, float softness, Fit fit) {
  for (int i = 0; i < ITERATIONS; ++i)
    fit = Fit(now, then, softness, {fit.shift.x + OVERSHOOT * fit.step.x, fit.shift.y + OVERSHOOT * fit.step.y});
  fit.shift = {fit.shift.x + fit.step.x, fit.shift.y + fit.step.y};
  return fit;
}
